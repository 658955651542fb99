import csv

import numpy as np
import pytest

from ussl_monai.io import Header, read_clip, read_header, read_mask
from ussl_monai.phantom import simulate_wrist, wrist_dataset, write_wrist_dataset


def read_rows(manifest):
    with manifest.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_wrist_dataset(tmp_path_factory.mktemp("wrist"), patients=2, unlabelled_patients=1)


@pytest.fixture(scope="module")
def labelled(manifest):
    """Each labelled row, with the phantom behind it."""
    plans = [plan for number in range(2) for plan in wrist_dataset._plan(number, 2, 0, labelled=True)]
    phantoms = [simulate_wrist(p.seed, frames=p.frames, anatomy_seed=p.anatomy_seed) for p in plans]
    return list(zip(read_rows(manifest)[:4], phantoms, strict=True))


def test_the_manifest_describes_the_files(manifest):
    rows = read_rows(manifest)
    assert list(rows[0]) == ["image", "label", "patient", "empty_frames"]
    assert len({row["patient"] for row in rows}) == 3
    assert [(row["label"], row["empty_frames"]) for row in rows[4:]] == [("", "")] * 2
    assert len(list((manifest.parent / "masks").iterdir())) == 4
    for row in rows:
        assert read_header(manifest.parent / row["image"]) == Header(patient=row["patient"], phantom=True)


def test_sweeps_and_sparse_masks_read_back(manifest, labelled):
    for row, phantom in labelled:
        clip = read_clip(manifest.parent / row["image"])
        assert np.abs(clip.frames.astype(int) - phantom.clip.frames).mean() < 3
        assert clip.spacing_mm == pytest.approx(phantom.clip.spacing_mm)
        mask = read_mask(manifest.parent / row["label"], clip)
        painted = mask.any(axis=(1, 2))
        assert painted.sum() == 4
        np.testing.assert_array_equal(mask[painted], phantom.mask[painted])


def test_frames_listed_as_empty_are_empty(labelled):
    for row, phantom in labelled:
        numbers = np.array(row["empty_frames"].split(), int)
        assert 1 <= len(numbers) <= 3
        assert numbers.min() >= 1
        assert phantom.bone_free[numbers - 1].all()
        assert not phantom.mask[numbers - 1].any()


def test_empty_frames_are_numbered_from_one(tmp_path, monkeypatch):
    phantom = simulate_wrist(0, frames=6)
    phantom.bone_free[:] = np.arange(6) == 5
    monkeypatch.setattr(wrist_dataset, "simulate_wrist", lambda *_, **__: phantom)
    (row,) = read_rows(write_wrist_dataset(tmp_path, patients=1, sweeps_per_patient=1))
    assert row["empty_frames"] == "6"


def test_bytes_depend_on_neither_threads_nor_other_patients(manifest, tmp_path, monkeypatch):
    monkeypatch.setattr(wrist_dataset, "_THREADS", 1)
    rows = read_rows(write_wrist_dataset(tmp_path, patients=1))
    assert rows == read_rows(manifest)[:2]
    for name in (row[column] for row in rows for column in ("image", "label")):
        assert (tmp_path / name).read_bytes() == (manifest.parent / name).read_bytes()


def test_another_seed_has_other_patients(manifest, tmp_path):
    (row,) = read_rows(write_wrist_dataset(tmp_path, patients=1, sweeps_per_patient=1, seed=1))
    assert row["patient"] not in {other["patient"] for other in read_rows(manifest)}


@pytest.mark.parametrize(
    "arguments", [{"patients": 0}, {"unlabelled_patients": -1}, {"sweeps_per_patient": 0}]
)
def test_bad_arguments_write_nothing(tmp_path, arguments):
    with pytest.raises(ValueError, match="one sweep for each"):
        write_wrist_dataset(tmp_path, **{"patients": 2, **arguments})
    assert not list(tmp_path.iterdir())
