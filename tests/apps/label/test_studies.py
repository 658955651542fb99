"""The studies folder changes while the server runs."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk

from tests.apps.label.sweep import paint
from ussl_monai.apps.label.exchange import propose
from ussl_monai.apps.label.project import Project
from ussl_monai.apps.label.sampling import Sampler
from ussl_monai.io import InputError, read_clip


def test_an_open_clip_is_followed_when_another_takes_its_name(sweep):
    name = Sampler(sweep.project).choose("random")["id"]
    moved = sweep.file.rename(sweep.file.with_name("moved.nii.gz"))
    sitk.WriteImage(255 - sweep.volume, sweep.file)
    assert sweep.project.studies.get(name).path == moved
    moved.unlink()
    with pytest.raises(InputError, match="since it was opened"):
        sweep.project.studies.get(name)
    assert Sampler(sweep.project).choose("random")["id"] == name
    assert sweep.project.studies.get(name).content != sweep.case.content


def test_a_replaced_clip_is_never_shown_as_the_one_before_it(sweep):
    sitk.WriteImage(255 - sweep.volume, sweep.file)
    Sampler(sweep.project).choose("random")
    sitk.WriteImage(sweep.volume, sweep.file)
    sweep.restart()
    served = read_clip(sweep.project.studies.volume(sweep.case))
    assert np.array_equal(served.frames, sitk.GetArrayFromImage(sweep.volume))


def test_a_new_clip_is_offered_at_once_when_no_other_is_left(sweep):
    sweep.submit(paint(f2=9))
    sitk.WriteImage(255 - sweep.volume, sweep.file.with_name("new.nii.gz"))
    assert Sampler(sweep.project).choose("random").get("id") == "p1/new.nii.gz"


def test_a_link_to_another_study_does_not_spoil_the_manifest(sweep):
    sweep.submit(paint(f2=9))
    sweep.file.with_name("link.nii.gz").symlink_to(sweep.file)
    assert sweep.labels() == {2: (9, 1)}


def test_a_proposal_follows_the_geometry_of_a_new_export(bone, wrists, tmp_path):
    (studies := tmp_path / "studies").mkdir()
    dataset = pydicom.dcmread(min(wrists.glob("sweeps/*.dcm")))
    for spacing in (0.2, 0.5):
        dataset.PixelSpacing = [spacing, spacing]
        dataset.pop("SequenceOfUltrasoundRegions", None)
        dataset.save_as(studies / "sweep.dcm")
        project = Project(bone, studies)
        (case,) = project.studies.cases
        propose(project, case, file := tmp_path / "proposal.nrrd")
        served = sitk.ReadImage(project.studies.volume(case)).GetSpacing()
        assert served[0] == pytest.approx(spacing)
        assert sitk.ReadImage(file).GetSpacing() == pytest.approx(served)
