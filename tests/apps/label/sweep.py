"""A tiny project to label without a server."""

import nrrd
import numpy as np
import SimpleITK as sitk

from tests.apps.label.slicer import save_labelmap
from tests.bundles.running import rows
from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.apps.label.cohort import export_labels
from ussl_monai.apps.label.exchange import submit
from ussl_monai.apps.label.project import Project
from ussl_monai.apps.label.store import Proposal
from ussl_monai.apps.label.volumes import digest_frames
from ussl_monai.data import list_inputs
from ussl_monai.io import read_clip
from ussl_monai.io.usable import load_labelled_frames

SHAPE = (8, 24, 32)


def paint(**frames):
    """`f2=5` is a bar of bone in row 5 of frame 2."""
    values = np.zeros(SHAPE, np.uint8)
    for frame, row in frames.items():
        values[int(frame[1:]), row : row + 2, 8:20] = 1
    return values


class Sweep:
    """One sweep on an oblique grid, whose proposals the test chooses."""

    def __init__(self, folder, bundle="bone_segmentation", **settings):
        self.folder, self.file, self.settings = folder, folder / "studies/p1/sweep.nii.gz", settings
        self.file.parent.mkdir(parents=True)
        self.volume = sitk.GetImageFromArray(np.random.default_rng(0).integers(0, 256, SHAPE, np.uint8))
        self.volume.SetSpacing((0.2, 0.3, 2))
        self.volume.SetOrigin((10, -20, 5))
        self.volume.SetDirection((0.6, 0, 0.8, 0.8, 0, -0.6, 0, 1, 0))
        sitk.WriteImage(self.volume, self.file)
        copy_bundle(bundle, folder / "bundle")
        self.restart()

    def restart(self):
        self.project = Project(
            self.folder / "bundle", self.folder / "studies", None, "folder", None, self.settings
        )
        self.case = next(iter(self.project.studies.served.values()))

    def propose(self, values):
        frames = digest_frames(values)
        self.project.store.add_proposal(self.case, Proposal("".join(frames), "model", frames))

    def submit(self, values, names=None, volume=None):
        file = save_labelmap(self.folder / "label.nii.gz", values, volume or self.volume)
        return submit(self.project, self.case, file, {"label_info": names})

    def submit_segmentation(self, layers, start=(0, 0, 0), stop=(None,) * 3):
        """As Slicer's .seg.nrrd, with a layer for each segment. `start` and `stop` crop it."""
        steps = np.reshape(self.volume.GetDirection(), (3, 3)) * self.volume.GetSpacing()
        header = {
            "space": "left-posterior-superior",
            "kinds": ["list", "domain", "domain", "domain"],
            "space directions": np.vstack([[np.nan] * 3, steps.T]),
            "space origin": self.volume.TransformIndexToPhysicalPoint(start[::-1]),
        }
        for layer, (name, values) in enumerate(layers.items()):
            fields = {"Name": name, "Layer": layer, "LabelValue": values.max() or 1}
            header |= {f"Segment{layer}_{key}": str(text) for key, text in fields.items()}
        voxels = np.stack([values[*map(slice, start, stop, strict=True)].T for values in layers.values()])
        nrrd.write(str(file := self.folder / "label.seg.nrrd"), voxels, header)
        return submit(self.project, self.case, file, {})

    def export(self):
        (file := self.folder / "rows.csv").unlink(missing_ok=True)
        export_labels(self.project, file)
        return rows(file)

    def labels(self):
        """Each labelled frame's first painted row and value, as an ordinary run reads the export."""
        export_labels(self.project, file := self.folder / "export.csv")
        (record,) = list_inputs(self.folder / "studies", file, masks=True).records
        file.unlink()
        frames = load_labelled_frames(record.mask, read_clip(record.path), record.empty_frames)
        return {
            i: (int(f.any(axis=1).argmax()), int(f.max())) if f.any() else None for i, f in frames.items()
        }
