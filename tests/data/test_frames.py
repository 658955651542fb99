from collections import Counter
from pathlib import Path

import pytest

from ussl_monai.data import PreparedSweep, Record, read_manifest, take_frames
from ussl_monai.data.loaders import EvenBatches
from ussl_monai.io import InputError


def test_label_fractions_spread_over_patients_and_nest():
    sweeps = [
        PreparedSweep(Record(f"{patient}_{n}", Path(), patient=patient), frames=tuple(range(frames)))
        for patient, frames in zip("abcde", (30, 5, 5, 5, 5), strict=True)
        for n in range(2)
    ]
    subsets = [
        {
            (s.record.patient, s.record.image, frame)
            for s in take_frames(sweeps, share, 0)
            for frame in s.frames
        }
        for share in (0.05, 0.2, 1)
    ]
    assert subsets[0] < subsets[1] < subsets[2]
    assert [list(Counter(p for p, *_ in subset).values()) for subset in subsets[:2]] == [[1] * 5, [4] * 5]
    assert len(subsets[2]) == 100


def test_a_fixed_epoch_takes_whole_passes():
    batches = list(EvenBatches(10, 8, epoch_size=40))
    assert [len(batch) for batch in batches] == [8] * 5
    assert Counter(index for batch in batches for index in batch) == dict.fromkeys(range(10), 4)


def manifest(folder, label, empty_frames):
    for name in ("a.dcm", "a.nii"):
        (folder / name).touch()
    (folder / "m.csv").write_text(f'image,label,Empty frames\na.dcm,{label},"{empty_frames}"\n')
    return read_manifest(folder / "m.csv", folder, masks=True)[0]


@pytest.mark.parametrize("text", ["1-3 7", "1, 2, 3, 7", "7;1 - 3;"])
def test_empty_frames_count_from_one(tmp_path, text):
    record = manifest(tmp_path, "a.nii", text)
    assert (record.mask, record.empty_frames) == (tmp_path / "a.nii", (0, 1, 2, 6))
    assert manifest(tmp_path, "", text).label


@pytest.mark.parametrize(
    ("label", "text", "message"),
    [("b.nii", "", "'b.nii' not found"), ("", "0", "from 1"), ("", "5-3", "from 1"), ("", "1.5", "from 1")],
)
def test_faults_in_a_manifest_of_masks_name_their_row(tmp_path, label, text, message):
    with pytest.raises(InputError, match=f"row 2: .*{message}"):
        manifest(tmp_path, label, text)
