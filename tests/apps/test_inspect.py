import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pydicom
import pytest
from monai.transforms import Compose
from PIL import Image
from typer.testing import CliRunner

from tests.bundles.running import rows
from ussl_monai.apps.cli import app
from ussl_monai.data import Assignment, PreparedClip, identify, list_inputs
from ussl_monai.io import read_clip, write_mask
from ussl_monai.reports.overlay import COLOURS
from ussl_monai.transforms import ExtractMModesd, LoadClipd

CASES = Path(__file__).parents[1] / "io/cases"


def inspect(*arguments, exit_code=0):
    result = CliRunner().invoke(app, ["inspect", *map(str, arguments)])
    assert result.exit_code == exit_code, (result.output, result.exception)
    return result.output


@pytest.fixture
def export(phantom, tmp_path):
    folder = shutil.copytree(CASES / "disc", tmp_path / "an éxport")
    shutil.copy(next(phantom.rglob("*.dcm")), folder / "=1+1.dcm")
    shutil.copy(CASES / "bad/truncated_jpeg.dcm", folder / "cut.dcm")
    shutil.copy(CASES / "dicom/spacing_doppler_first.dcm", folder / "doppler.dcm")
    shutil.copy(CASES / "dicom/one_frame.dcm", folder / "<b>.dcm")
    return folder


def test_it_needs_no_option_no_torch_and_no_write_access(export, tmp_path):
    before = sorted(export.rglob("*"))
    code = (
        "import atexit, sys; from ussl_monai.apps.cli import app; "
        "atexit.register(lambda: print({'torch', 'monai'} & set(sys.modules))); app()"
    )
    command, env = [sys.executable, "-c", code, "inspect", "."], os.environ | {"TMPDIR": str(tmp_path)}
    text = subprocess.check_output(command, cwd=export, env=env, text=True)
    assert text.endswith("set()\n")
    assert "6: 3 cine, 1 still, 1 not B-mode, 1 unreadable" in text
    assert "DICOMDIR: a DICOMDIR index" in text
    assert sorted(export.rglob("*")) == before
    (page,) = tmp_path.glob("ussl-inspect-*/pictures/*.png")
    assert f"Contact sheet: {page}" in text
    assert (np.array(Image.open(page)) == COLOURS[1]).all(axis=2).any()


def test_its_reasons_are_the_bundles(export, tmp_path):
    text = inspect(export, "--output", tmp_path / "out")
    said = {row["image"].lstrip("'"): row["lung_sliding"] for row in rows(tmp_path / "out/files.csv")}
    preprocessing = Compose([LoadClipd(), ExtractMModesd()])
    for record in list_inputs(export).records:
        clip = PreparedClip.of(record, preprocessing)
        assert said[record.image] == ": ".join(filter(None, [clip.status, clip.reason]))
        assert not clip.reason or f"{record.image}: {clip.reason}" in text
    assert said["doppler.dcm"] == "skipped: not B-mode cine: a spectral Doppler capture"


def test_a_starting_manifest_works_as_it_is(tmp_path):
    data, source = tmp_path / "data", CASES / "dicom/mono2_explicit.dcm"
    clip = read_clip(source)
    mask = np.zeros(clip.frames.shape, np.uint8)
    mask[2, 10:20, 10:40] = 3
    names = ["=1+1", "'-x", " é, spaced ", '"quoted" 2', os.fsdecode(b"caf\xe9"), "unfit"]
    for name, patient in zip(names, ["007", "7", "-5", "P", "Q", "R"], strict=True):
        write_mask(data / f"{name}_mask.nii.gz", mask, clip)
        dataset = pydicom.dcmread(source)
        dataset.PatientID = patient
        dataset.save_as(data / f"{name}.dcm")
    shutil.copy(CASES / "bad/mask_wrong_size.nii.gz", data / "unfit_mask.nii.gz")
    (data / "empty.dcm").touch()

    text = inspect(data, "--write-manifest", data / "manifest.csv", "--output", data / "look")
    assert "Copies, which are kept in one split: 5" in text
    assert "5 of them labelled: 5 frames, mask values 3" in text
    assert "\n'=1+1.dcm,'=1+1_mask.nii.gz," in (data / "manifest.csv").read_text()
    inputs = list_inputs(data, masks=True, need_labels=True)
    assert {record.image: record.mask for record in inputs.records} == {
        f"{name}.dcm": None if name == "unfit" else data / f"{name}_mask.nii.gz" for name in names
    }
    assert [name for name, _ in inputs.ignored] == ["empty.dcm"]
    assert {case.patient for case in identify(inputs, tmp_path / "cache")} == {"007", "7", "-5", *"PQR"}

    (data / "manifest.csv").write_text("mine")
    assert "exists already" in inspect(data, "--write-manifest", data / "manifest.csv", exit_code=1)
    assert "already in use" in inspect(data, "--output", data, exit_code=1)
    assert (data / "manifest.csv").read_text() == "mine"


def test_a_manifest_gives_labels_by_split_and_what_would_stop_training(phantom, tmp_path):
    listed = rows(phantom / "manifest.csv")[:8]
    lines = ["image;label", *(f"{row['image']};{row['label']}" for row in listed), "gone.dcm;absnt"]
    (sheet := tmp_path / "m.csv").write_text("\n".join(lines))
    text = inspect(sheet, "--dataset-dir", phantom, "--output", tmp_path / "out")
    assert "row 10: file 'gone.dcm' not found" in text
    assert "row 10: label 'absnt'" in text
    cases = identify(list_inputs(phantom, sheet, keep_missing=True), tmp_path / "cache")[:-1]
    train = Assignment(tmp_path).for_training(cases).of("train")
    assert f"train     {len({case.patient for case in train})} patients, {len(train)} clips" in text


def test_one_file(tmp_path):
    text = inspect(CASES / "dicom/rgb.dcm", "--output", tmp_path / "a")
    assert all(fact in text for fact in ("80x48", "25 fps", "0.4 s", "0.3 mm", "SYNTHETIC"))
    assert "cut short" in inspect(CASES / "bad/truncated.avi", "--output", tmp_path / "b", exit_code=1)
    assert "no such file" in inspect(tmp_path / "absent", exit_code=1)
