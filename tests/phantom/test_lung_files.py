import csv

import numpy as np
import pydicom
import pytest
from pydicom.uid import JPEGBaseline8Bit, UltrasoundMultiFrameImageStorage

from ussl_monai.io import Header, read_clip, read_header
from ussl_monai.phantom import SITES, lung_dataset, simulate_lung, write_lung_dataset
from ussl_monai.phantom.dicom import write_dicom


def read_rows(manifest):
    with manifest.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_lung_dataset(tmp_path_factory.mktemp("lung"), patients=3, unlabelled_patients=1)


def test_a_clip_reads_back(tmp_path):
    phantom = simulate_lung(0, sliding=True, site="convex", seconds=0.5)
    path = tmp_path / "clip.dcm"
    write_dicom(path, phantom.clip, region=phantom.region, patient="p", site="convex", quality=90)

    dataset = pydicom.dcmread(path)
    assert dataset.SOPClassUID == UltrasoundMultiFrameImageStorage
    assert dataset.file_meta.TransferSyntaxUID == JPEGBaseline8Bit
    assert not dataset.PatientName
    clip = read_clip(path)
    for frames in (dataset.pixel_array, clip.frames):
        assert np.abs(frames.astype(int) - phantom.clip.frames).mean() < 2.5
    assert clip.fps == pytest.approx(phantom.clip.fps)
    assert clip.spacing_mm == pytest.approx(phantom.clip.spacing_mm)


def test_the_manifest_describes_the_files(manifest):
    rows = read_rows(manifest)
    assert list(rows[0]) == ["image", "label", "patient", "site"]
    assert sorted(row["label"] for row in rows) == [""] * 2 + ["absent"] * 2 + ["present"] * 4
    assert {row["site"] for row in rows} == set(SITES)
    assert len({(row["patient"], row["site"]) for row in rows}) == len({row["patient"] for row in rows}) == 4

    paths = [manifest.parent / row["image"] for row in rows]
    assert len({pydicom.dcmread(path).SOPInstanceUID for path in paths}) == len(rows)
    for row, path in zip(rows, paths, strict=True):
        assert read_header(path) == Header(patient=row["patient"], phantom=True)
        clip = read_clip(path)
        assert len(clip.frames) / clip.fps > 3


def test_bytes_depend_on_neither_threads_nor_unlabelled_patients(manifest, tmp_path, monkeypatch):
    monkeypatch.setattr(lung_dataset, "_THREADS", 1)
    rows = read_rows(write_lung_dataset(tmp_path, patients=3))
    assert rows == read_rows(manifest)[:6]
    for row in rows:
        assert (tmp_path / row["image"]).read_bytes() == (manifest.parent / row["image"]).read_bytes()


def test_another_seed_has_other_patients(manifest, tmp_path):
    (row,) = read_rows(
        write_lung_dataset(tmp_path, patients=1, clips_per_patient=1, seed=1, sites=["convex"])
    )
    assert row["site"] == "convex"
    assert row["patient"] not in {other["patient"] for other in read_rows(manifest)}


def test_a_large_data_set_mixes_labels_and_lengths(tmp_path, monkeypatch):
    recordings = []
    monkeypatch.setattr(lung_dataset, "_record", lambda folder, recording: recordings.append(recording))
    rows = read_rows(write_lung_dataset(tmp_path, patients=150))
    absent = np.array([row["label"] == "absent" for row in rows])
    assert absent.sum() == 100
    assert set(absent.reshape(-1, 2).sum(axis=1)) == {0, 1, 2}
    assert abs(np.corrcoef(absent, np.arange(len(rows)))[0, 1]) < 0.2
    assert np.mean([recording.seconds > 6 for recording in recordings]) == pytest.approx(0.15, abs=0.05)
    assert {r.image for r in recordings if not r.sliding} == {
        r["image"] for r in rows if r["label"] == "absent"
    }


@pytest.mark.parametrize(
    "arguments",
    [
        {"patients": 0},
        {"unlabelled_patients": -1},
        {"clips_per_patient": 0},
        {"sites": []},
        {"sites": ["moon"]},
    ],
)
def test_bad_arguments_write_nothing(tmp_path, arguments):
    with pytest.raises(ValueError, match=r"patient|site"):
        write_lung_dataset(tmp_path, **{"patients": 2, **arguments})
    assert not list(tmp_path.iterdir())
