"""What becomes of submitted labels, without a server."""

import json
import shutil

import nrrd
import numpy as np
import pytest
import SimpleITK as sitk

from tests.apps.label.slicer import on_grid, save_labelmap
from tests.bundles.running import rows
from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.apps.label.cohort import export_labels
from ussl_monai.apps.label.exchange import recall, submit
from ussl_monai.apps.label.project import Project
from ussl_monai.apps.label.store import Proposal
from ussl_monai.apps.label.volumes import digest_frames
from ussl_monai.data import list_inputs
from ussl_monai.io import InputError, read_clip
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

    def __init__(self, folder, **settings):
        self.folder, self.file, self.settings = folder, folder / "studies/p1/sweep.nii.gz", settings
        self.file.parent.mkdir(parents=True)
        self.volume = sitk.GetImageFromArray(np.random.default_rng(0).integers(0, 256, SHAPE, np.uint8))
        self.volume.SetSpacing((0.2, 0.3, 2))
        self.volume.SetOrigin((10, -20, 5))
        self.volume.SetDirection((0.6, 0, 0.8, 0.8, 0, -0.6, 0, 1, 0))
        sitk.WriteImage(self.volume, self.file)
        copy_bundle("bone_segmentation", folder / "bundle")
        self.restart()

    def restart(self):
        self.project = Project(
            self.folder / "bundle", self.folder / "studies", None, "folder", None, self.settings
        )
        (self.case,) = self.project.studies.cases

    def propose(self, values):
        frames = digest_frames(values)
        self.project.store.add_proposal(self.case, Proposal("".join(frames), "model", frames))

    def submit(self, values, names=None, volume=None):
        file = save_labelmap(self.folder / "label.nii.gz", values, volume or self.volume)
        return submit(self.project, self.case, file, {"label_info": names})

    def labels(self):
        """Each labelled frame's first painted row and value, as an ordinary run reads the export."""
        export_labels(self.project, file := self.folder / "export.csv")
        (record,) = list_inputs(self.folder / "studies", file, masks=True).records
        file.unlink()
        frames = load_labelled_frames(record.mask, read_clip(record.path), record.empty_frames)
        return {
            i: (int(f.any(axis=1).argmax()), int(f.max())) if f.any() else None for i, f in frames.items()
        }


@pytest.fixture
def sweep(tmp_path):
    return Sweep(tmp_path)


def test_only_changed_erased_and_confirmed_frames_count(sweep):
    sweep.propose(paint(f1=5, f2=5, f3=5, f4=5))
    edited = paint(f1=5, f2=9, f4=5)
    edited[[4, 6], :2, :2] = 2
    assert sweep.submit(edited) == "Corrected: frames 3. Erased: frames 4. Confirmed: frames 5 7."
    assert sweep.labels() == {2: (9, 1), 3: None, 4: (5, 1), 6: None}


def test_a_second_round_keeps_the_first_through_a_restart_and_a_rename(sweep):
    sweep.propose(paint(f1=5, f2=5, f3=5))
    sweep.submit(paint(f1=5, f2=9))
    sweep.file.rename(sweep.file.with_name("renamed.nii.gz"))
    sweep.restart()
    sweep.project.store.opened(sweep.case)
    sweep.propose(paint(f1=6, f2=6, f3=6))
    sweep.submit(paint(f1=12, f2=6, f3=6))
    assert sweep.labels() == {1: (12, 1), 2: (9, 1), 3: None}
    assert len(list(sweep.folder.glob("bundle/site/labels/*/label-*"))) == 2


@pytest.mark.parametrize("start", [0, 1])
def test_another_proposal_before_saving_makes_no_labels(sweep, start):
    proposals = paint(f1=5, f2=5, f3=5), paint(f1=7, f2=7, f5=7)
    for proposal in proposals:
        sweep.propose(proposal)
    edited = proposals[start].copy()
    edited[0], edited[2] = paint(f0=9)[0], 0
    sweep.submit(edited)
    assert sweep.labels() == {0: (9, 1), 2: None}


@pytest.mark.parametrize("reopened", [False, True])
def test_painting_from_scratch_erases_nothing(sweep, reopened):
    sweep.propose(paint(f1=5, f2=5, f3=5, f4=5))
    if reopened:
        sweep.project.store.opened(sweep.case)
    sweep.submit(paint(f2=9))
    assert sweep.labels() == {2: (9, 1)}


def test_a_wholly_erased_proposal_is_negative(sweep):
    sweep.propose(paint(f1=5, f2=5))
    sweep.submit(paint())
    assert sweep.labels() == {1: None, 2: None}


def test_a_recalled_label_goes_back_unchanged(sweep):
    sweep.propose(edited := paint(f1=5, f2=5))
    edited[1, 0, 0] = 2
    sweep.submit(edited)
    recall(sweep.project, sweep.case, file := sweep.folder / "saved.nrrd")
    sweep.submit(on_grid(file, sweep.volume))
    assert sweep.labels() == {1: (5, 1)}


def test_faulty_labels_are_refused_and_cost_nothing(sweep):
    sweep.submit(paint(f2=9))
    moved, touching = sitk.Image(sweep.volume), paint(f3=5)
    moved.SetSpacing((1, 1, 1))
    touching[3, 5, 8] = 2
    faults = {
        "spacing, origin or direction": (paint(f3=5), None, moved),
        "size is 32x24x4": (paint(f3=5)[:4], None, sweep.volume[:, :, :4]),
        "the value 7": (paint(f3=5) * 7,),
        "'Segment_1' is not": (paint(f3=5), [{"name": "Segment_1", "idx": 1}]),
        "touches another": (touching,),
    }
    for message, arguments in faults.items():
        with pytest.raises(InputError, match=message):
            sweep.submit(*arguments)
    (text := sweep.folder / "label.json").write_text("{}")
    with pytest.raises(InputError, match="not a NIfTI or NRRD"):
        submit(sweep.project, sweep.case, text, {})
    nrrd.write(str(header := sweep.folder / "label.nhdr"), paint(f3=5).T)
    with pytest.raises(InputError, match="names another file"):
        submit(sweep.project, sweep.case, header, {})
    assert sweep.labels() == {2: (9, 1)}


def test_segments_are_known_by_name_and_stored_as_the_users_values(tmp_path):
    sweep = Sweep(tmp_path, labels=[4, 9], separate_classes=True)
    # Reordered, and after a segment that the plugin leaves out but counts.
    sweep.submit(
        paint(f1=5) + 2 * paint(f2=7), [{"name": "label 9", "idx": 2}, {"name": "label 4", "idx": 3}]
    )
    assert sweep.labels() == {1: (5, 9), 2: (7, 4)}
    sweep.settings = {}
    with pytest.raises(InputError, match="are of label 4, label 9"):
        sweep.restart()


def test_a_layered_slicer_segmentation(sweep):
    marks = np.zeros(SHAPE, np.uint8)
    marks[6, 0, 0] = 1
    steps = np.reshape(sweep.volume.GetDirection(), (3, 3)) * sweep.volume.GetSpacing()
    header = {
        "space": "left-posterior-superior",
        "kinds": ["list", "domain", "domain", "domain"],
        "space directions": np.vstack([[np.nan] * 3, steps.T]),
        "space origin": sweep.volume.GetOrigin(),
    }
    for layer, (name, value) in enumerate([("checked", 1), ("bone", 3)]):
        fields = {"Name": name, "Layer": layer, "LabelValue": value}
        header |= {f"Segment{layer}_{key}": str(text) for key, text in fields.items()}
    nrrd.write(str(file := sweep.folder / "label.seg.nrrd"), np.stack([marks.T, 3 * paint(f2=9).T]), header)
    submit(sweep.project, sweep.case, file, {})
    assert sweep.labels() == {2: (9, 1), 6: None}


def test_the_manifests_frames_are_kept(sweep):
    save_labelmap(sweep.file.with_name("old.nii.gz"), paint(f0=3) * 5, sweep.volume)
    (sweep.folder / "studies/manifest.csv").write_text(
        "image,label,empty_frames\np1/sweep.nii.gz,p1/old.nii.gz,8"
    )
    sweep.restart()
    sweep.submit(paint(f2=9))
    assert sweep.labels() == {0: (3, 5), 2: (9, 1), 7: None}


def test_a_test_patients_label_counts_only_if_unaided(sweep):
    (sweep.folder / "studies/manifest.csv").write_text("image,split\np1/sweep.nii.gz,test")
    sweep.restart()
    sweep.submit(paint(f2=9))
    assert sweep.labels() == {2: (9, 1)}
    sweep.propose(paint(f3=5))
    assert "not used" in sweep.submit(paint(f2=9, f3=6))
    assert sweep.labels() == {2: (9, 1)}


def test_export_needs_patients_and_overwrites_nothing(sweep):
    sweep.submit(paint(f2=9))
    unknown, file = Project(sweep.folder / "bundle", sweep.folder / "studies"), sweep.folder / "labels.csv"
    with pytest.raises(InputError, match="--patient_from"):
        export_labels(unknown, file)
    export_labels(sweep.project, file)
    assert [(row["patient"], row["split"]) for row in rows(file)] == [("p1", "train")]
    with pytest.raises(InputError, match="exists"):
        export_labels(sweep.project, file)


def test_a_newer_store_and_a_bundle_among_the_studies_are_refused(sweep):
    with pytest.raises(InputError, match="inside the studies"):
        Project(shutil.copytree(sweep.folder / "bundle", sweep.file.parent / "bundle"), sweep.file.parent)
    sweep.submit(paint(f2=9))
    (record,) = sweep.folder.glob("bundle/site/labels/*/record.json")
    record.write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="newer"):
        sweep.restart()
