import shutil

import pydicom
import pytest
from PIL import Image

from ussl_monai.data import Task, identify, list_inputs
from ussl_monai.data.links import linked_patients
from ussl_monai.io import InputError, folder


@pytest.fixture
def data(phantom, tmp_path):
    ward = tmp_path / "data" / "ward"
    ward.mkdir(parents=True)
    shutil.copy(next(phantom.rglob("*.dcm")), ward / "a.dcm")
    Image.new("L", (8, 8)).save(ward / "p07_left.png")
    return ward.parent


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


def test_listing_a_manifest_opens_none_of_its_files(data, monkeypatch):
    (data / "manifest.csv").write_text("image,label\nward/a.dcm,ward/p07_left.png\n")
    opened, real = [], folder.open_file
    monkeypatch.setattr(folder, "open_file", lambda path: opened.append(path.name) or real(path))
    assert list_inputs(data, masks=True).ignored == ()
    assert opened == ["manifest.csv"]


def test_a_third_label_is_reported_with_the_other_errors(data):
    (data / "manifest.csv").write_text("image,b\nward/a.dcm,yes\nx,no\ny,no\nward/p07_left.png,maybe\n")
    with pytest.raises(InputError, match=r"(?s)row 3: file 'x' not found.*row 5: label 'maybe' is neither"):
        list_inputs(data, task=Task.from_settings("b", "yes"))
    with pytest.raises(InputError, match=r"(?s)needs the positive label 'y'.*row 3: file 'x' not found"):
        list_inputs(data, task=Task.from_settings("b", "y"))


def test_a_cine_exported_again_under_another_id_links_the_two(data, tmp_path):
    dataset = pydicom.dcmread(data / "ward/a.dcm")
    both = sorted([dataset.PatientID, "a new pseudonym"])
    dataset.PatientID = "a new pseudonym"
    dataset.save_as(data / "again.dcm")
    assert linked_patients(identify(list_inputs(data), tmp_path / "cache")) == dict.fromkeys(both, both)
