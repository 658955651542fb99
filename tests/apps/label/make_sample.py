"""Store a few labels in today's format: `python -m tests.apps.label.make_sample NEW.tar.xz`.

A release that changes the format adds an archive, and keeps the earlier ones.
"""

import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from tests.apps.label.sweep import SHAPE, Sweep, paint
from ussl_monai.io import Clip
from ussl_monai.phantom.dicom import write_dicom


def label_bone(folder):
    """A volume, known by its bytes, and a cine, known by its pixels."""
    sweep = Sweep(folder)
    sweep.propose(edited := paint(f1=5, f2=5, f3=5))
    edited[2], edited[3] = paint(f2=9)[2], 0
    sweep.submit(edited)
    cine = Clip(np.random.default_rng(1).integers(0, 256, SHAPE, np.uint8), fps=20, spacing_mm=(0.3, 0.2))
    write_dicom(folder / "studies/cine.dcm", cine, region=(0, 0, 31, 23), patient="p2", site="a", quality=50)
    sweep.restart()
    sweep.submit(paint(f4=7), volume=sitk.ReadImage(sweep.project.studies.volume(sweep.case)))


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(sys.argv[1], "x:xz") as archive:
        label_bone(Path(scratch, "bone_segmentation"))
        Sweep(Path(scratch, "lung_sliding"), "lung_sliding").submit(2 * paint(f1=5))
        for part in ("*/studies", "*/bundle/site"):
            for folder in sorted(Path(scratch).glob(part)):
                archive.add(folder, folder.relative_to(scratch), filter=anonymous)
