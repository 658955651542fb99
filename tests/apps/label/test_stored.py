"""Labels that releases have stored, opened by today's code. `make_sample.py` made each archive."""

import shutil
import tarfile
from pathlib import Path

import pytest
import SimpleITK as sitk

from tests.apps.label.slicer import save_labelmap
from tests.apps.label.sweep import paint
from tests.bundles.running import rows
from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.apps.label.cohort import export_labels
from ussl_monai.apps.label.exchange import submit
from ussl_monai.apps.label.project import Project
from ussl_monai.data import list_inputs
from ussl_monai.io import read_clip, read_mask


@pytest.fixture(params=["version_1"])
def stored(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")

    def open_project(name):
        bundle = copy_bundle(name, tmp_path / "new")
        shutil.copytree(tmp_path / name / "bundle/site", bundle / "site")
        return Project(bundle, tmp_path / name / "studies", patient_from="folder")

    return open_project


def test_stored_masks_are_found_and_stored_guesses_are_still_known(stored, tmp_path):
    project = stored("bone_segmentation")
    case = project.studies.get("p1/sweep.nii.gz")
    project.store.opened(case)
    file = save_labelmap(tmp_path / "label.nii.gz", paint(f1=5, f2=5, f3=5, f6=3), sitk.ReadImage(case.path))
    assert submit(project, case, file, {}) == "Corrected: frames 7. Kept from before: frames 3 4."
    export_labels(project, file := tmp_path / "labels.csv")
    cine, volume = list_inputs(project.studies.root, file, masks=True).records
    for record, mask, empty in ((cine, paint(f4=7), ()), (volume, paint(f2=9, f6=3), (3,))):
        assert (read_mask(record.mask, read_clip(record.path)) == mask).all()
        assert record.empty_frames == empty


def test_a_stored_lung_label(stored, tmp_path):
    export_labels(stored("lung_sliding"), file := tmp_path / "labels.csv")
    assert [(row["label"], row["pleura_x0"], row["pleura_x1"]) for row in rows(file)] == [
        ("absent", "8", "20")
    ]
