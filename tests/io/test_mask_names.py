import pytest

from ussl_monai.io.mask_names import pair_masks

OTHERS = ["a1.dcm", "a_2.dcm", "ward/b.dcm"]


@pytest.mark.parametrize(
    ("clip", "mask"),
    [
        ("a.dcm", "a_mask.nii.gz"),
        ("a.dcm", "A-Seg.nii"),
        ("a.dcm", "a.seg.nrrd"),
        ("a.dcm", "a.nii.gz"),
        ("a.dcm", "mask_a.mha"),
        ("a.mp4", "masks/a.mp4.nii.gz"),
        ("wrist.dcm", "wristMask.nii.gz"),
        ("images/p1/a.png", "labels/p1/a.png"),
        ("p1/images/a.png", "p1/Ground Truth/a.png"),
        ("us/p1/c.png", "masks/p1/c.png"),
        ("p1/img_003.png", "p1/mask_003.png"),
        ("imagesTr/w_01_0000.nii.gz", "labelsTr/w_01.nii.gz"),
        ("1.2.826.42", "1.2.826.42_segmentation.nii.gz"),
        ("images/case1.png", "masks/case1_radius.png"),
        ("p1/sweep 3.dcm", "p1/Segmentation.seg.nrrd"),
        ("é.dcm", "e\u0301_mask.png"),
    ],
)
def test_usual_names_pair(clip, mask):
    assert pair_masks([*OTHERS, clip], [mask]).masks == {clip: mask}


def test_equal_names_pair_within_their_folders():
    clips = ["p1/a.dcm", "p2/a.dcm", "p3/a.dcm"]
    pairing = pair_masks(clips, ["p1/a_mask.nii", "masks/p2/a.nii"])
    assert pairing.masks == {"p1/a.dcm": "p1/a_mask.nii", "p2/a.dcm": "masks/p2/a.nii"}


@pytest.mark.parametrize(
    ("clips", "masks", "reason"),
    [
        (["p1/a.dcm", "p2/a.dcm"], ["masks/a.nii"], "several clips"),
        (["a.dcm", "a.mp4"], ["a_mask.nii"], "several clips"),
        (["p/a.dcm", "p/b.dcm"], ["p/Segmentation.seg.nrrd"], "several clips"),
        (["a.png"], ["a_mask.png", "a_mask_1.png"], "several masks"),
        (["a.dcm"], ["a_mask.nii", "a.seg.nrrd"], "several masks"),
        (["p2/a.dcm"], ["p1/a_mask.nii"], "no clip"),
        (["a.dcm"], ["a_2_mask.nii"], "no clip"),
        (["a.dcm"], ["masks/a_2.nii"], "no clip"),
        (["p1.dcm"], ["p1_left_mask.nii"], "no clip"),
    ],
)
def test_nothing_is_guessed(clips, masks, reason):
    pairing = pair_masks(clips, masks)
    assert (pairing.masks, sorted(pairing.unpaired)) == ({}, sorted(masks))
    assert all(reason in why for why in pairing.unpaired.values())
