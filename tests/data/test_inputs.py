import shutil

import pydicom
import pytest
from PIL import Image

from ussl_monai.data import identify, list_inputs
from ussl_monai.io import InputError


@pytest.fixture
def data(phantom, tmp_path):
    folder = tmp_path / "data" / "ward"
    folder.mkdir(parents=True)
    shutil.copy(next(phantom.rglob("*.dcm")), folder / "a.dcm")
    Image.new("L", (8, 8)).save(folder / "p07_left.png")
    return folder.parent


@pytest.mark.parametrize(
    ("rule", "patient"), [(None, None), ("folder", "ward"), ("file", "ward/p07_left.png"), (r"p(\d+)_", "07")]
)
def test_the_rule_names_only_patients_whom_dicom_does_not(data, tmp_path, rule, patient):
    cases = identify(list_inputs(data), tmp_path / "cache", rule)
    assert [case.patient for case in cases] == [pydicom.dcmread(data / "ward/a.dcm").PatientID, patient]
    assert [case.phantom for case in cases] == [True, False]


def test_the_manifests_patient_wins(data, tmp_path):
    (data / "manifest.csv").write_text("image,patient\nward/a.dcm,007\n")
    assert [case.patient for case in identify(list_inputs(data), tmp_path / "cache", "file")] == ["007"]


def test_a_rule_that_misses_a_file_is_an_error(data, tmp_path):
    with pytest.raises(InputError, match="does not match 'ward/p07_left"):
        identify(list_inputs(data), tmp_path / "cache", r"patient(\d+)")


def test_an_earlier_runs_pictures_are_not_inputs(data):
    (data / "out/pictures").mkdir(parents=True)
    (data / "out/run.json").write_text("{}")
    shutil.copy(data / "ward/p07_left.png", data / "out/pictures/a.dcm.png")
    assert [record.image for record in list_inputs(data).records] == ["ward/a.dcm", "ward/p07_left.png"]


def test_a_blank_patient_is_filled_from_another_row_with_the_same_patient_id(data, tmp_path):
    shutil.copy(data / "ward/a.dcm", data / "b.dcm")
    (data / "manifest.csv").write_text("image,patient\nward/a.dcm,P1\nb.dcm,\n")
    inputs = list_inputs(data)
    assert [case.patient for case in identify(inputs, tmp_path / "cache")] == ["P1", "P1"]
    assert inputs.ignored == (("ward/p07_left.png", "not in the manifest"),)
