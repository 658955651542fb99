import numpy as np
import pytest
import torch
from monai.transforms import Compose

from ussl_monai import transforms as ut
from ussl_monai.io import Clip, InputError, write_mask


@pytest.fixture
def sweep(tmp_path):
    """Five frames, of which the second has label 1 and the fourth labels 2 and 3."""
    clip, mask = Clip(np.zeros((5, 30, 50), np.uint8)), np.zeros((5, 30, 50), np.uint8)
    mask[1, :5], mask[3, :5], mask[3, 5:10] = 1, 2, 3
    write_mask(tmp_path / "mask.nii.gz", mask, clip)
    return {"image": clip, "mask": tmp_path / "mask.nii.gz"}


def test_an_empty_frame_of_a_sweep_is_unlabelled_unless_stated(sweep):
    assert list(ut.LoadMaskd()(sweep)["truth"]) == [1, 3]
    assert list(ut.LoadMaskd()(sweep | {"empty_frames": (0,)})["truth"]) == [0, 1, 3]
    assert list(ut.LoadMaskd(empty_is_background=True)(sweep)["truth"]) == [0, 1, 2, 3, 4]
    assert list(ut.LoadMaskd()({"image": sweep["image"], "empty_frames": (4,)})["truth"]) == [4]


def test_an_empty_mask_is_a_true_negative_for_a_still_only(tmp_path):
    for frames, name in ((1, "still.png"), (3, "sweep.nii.gz")):
        clip = Clip(np.zeros((frames, 8, 8), np.uint8))
        write_mask(tmp_path / name, clip.frames, clip)
        if frames == 1:
            assert not ut.LoadMaskd()({"image": clip, "mask": tmp_path / name})["truth"][0].any()
        else:
            with pytest.raises(ut.UnusableClipError, match="no frame"):
                ut.LoadMaskd()({"image": clip, "mask": tmp_path / name})


@pytest.mark.parametrize(
    ("frame", "message"), [(1, "frame 2, which is painted"), (5, "frame 6 of a sweep of 5")]
)
def test_a_contradicted_empty_frame_is_refused(sweep, frame, message):
    with pytest.raises(InputError, match=message):
        ut.LoadMaskd()(sweep | {"empty_frames": (frame,)})


@pytest.mark.parametrize(
    ("labels", "expected"), [(None, [1, 1, 1]), ([[1, 3]], [1, 0, 1]), ([[3], [2]], [0, 2, 1])]
)
def test_labels_are_merged_picked_or_kept_apart(sweep, labels, expected):
    truth = ut.LoadMaskd(labels=labels)(sweep)["truth"]
    assert [truth[1][0, 0], truth[3][0, 0], truth[3][5, 0]] == expected


@pytest.mark.parametrize("pad", [True, False])
@pytest.mark.parametrize("shape", [(200, 331), (331, 200), (60, 90)])
def test_a_label_comes_back_to_where_it_was(shape, pad):
    rows, columns = np.indices(shape) / np.array(shape)[:, None, None]
    truth = (np.hypot(rows - 0.6, columns - 0.7) < 0.25).astype(np.uint8)
    steps = Compose([ut.SelectFramesd(), ut.FitFramesd(size=(96, 128), pad=pad), ut.FitLabeld()])
    result = steps({"image": Clip(255 * truth[None]), "truth": {0: truth}, "classes": 1})
    assert np.array_equal(result["image"], result["label"][0])
    restored = result["original"].restore(torch.from_numpy(result["label"]).float())[0, 0].numpy() > 127
    assert (restored != truth).sum() < 0.01 * truth.sum()


def test_padding_goes_right_and_below():
    for shape, filled in (((1, 20, 40), np.s_[:15]), ((1, 40, 20), np.s_[:, :15])):
        image = ut.FitFramesd(size=(32, 32))({"image": Clip(np.full(shape, 200, np.uint8))})["image"][0]
        assert (image[filled] == 200).all()
        assert image.mean() == pytest.approx(100, abs=0.5)


def test_a_warp_moves_image_and_label_alike_and_turns_without_shearing():
    rows, columns = torch.meshgrid(torch.arange(64.0) - 31.5, torch.arange(128.0) - 63.5, indexing="ij")
    disc = (rows.hypot(columns) < 20).float().expand(8, 1, -1, -1)
    result = ut.RandWarpd(["image", "label"], prob=1)({"image": 255 * disc, "label": disc})
    torch.testing.assert_close(result["image"] / 255, result["label"])
    assert len(result["label"].flatten(1).unique(dim=0)) == 8
    turned = ut.RandWarp(prob=1, degrees=90, scale=(1, 1), aspect=(1, 1), shift=0)(disc)
    assert (turned - disc).abs().sum() < 0.05 * disc.sum()
