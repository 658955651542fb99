import json
import tracemalloc
from itertools import permutations, product
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ussl_monai.io import (
    Clip,
    Grid,
    InputError,
    read_clip,
    read_label_descriptions,
    read_mask,
    write_mask,
)

MASKS = json.loads((Path(__file__).parent / "cases/masks.json").read_text())
HIP = Path(__file__).parents[3] / "shared/data/hip"


def blank(*shape, **fields):
    return Clip(np.zeros(shape, np.uint8), **fields)


@pytest.mark.parametrize("name", MASKS)
def test_known_mask(name, cases, caplog):
    clip = read_clip(cases / MASKS[name]["clip"])
    columns, _, frames = clip.size
    want = np.load(cases / "truth.npz")[MASKS[name]["truth"]][:frames, :, :columns]
    np.testing.assert_array_equal(read_mask(cases / name, clip), want.astype(np.uint8), strict=True)
    assert ("pixel for pixel" in caplog.text) == ("affine" in name or "other_spacing" in name)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bad/truncated_mask.nii.gz", "cut short"),
        ("bad/mask_wrong_size.nii.gz", "40x24x10 and the clip's is 80x48x10"),
        ("bad/mask_probabilities.nii.gz", "not whole numbers"),
        ("bad/mask_numpy_order.nii.gz", r"\(frame, row, column\) order"),
        ("mask/itk_for_three_frames.nii.gz", "80x48x3 and"),
        ("volume/rgb.nii.gz", "label map"),
        ("video/h264.mp4", "not a NIfTI"),
        ("absent.nii", "no such file"),
    ],
)
def test_refusal_names_file_and_cause(name, cause, cases):
    with pytest.raises(InputError, match=cause) as caught:
        read_mask(cases / name, blank(10, 48, 80))
    assert str(caught.value).startswith(f"{cases / name}: ")


@pytest.mark.parametrize("name", ["itk.nii", "itk.nii.gz", "itk.nrrd", "itk.mha", "cropped.seg.nrrd"])
@pytest.mark.parametrize("share", [0.1, 0.6, 0.95])
def test_every_kind_is_refused_when_cut_short(name, share, cases, tmp_path):
    data = (cases / "mask" / name).read_bytes()
    (tmp_path / name).write_bytes(data[: int(len(data) * share)])
    with pytest.raises(InputError):
        read_mask(tmp_path / name, blank(10, 48, 80))


@pytest.mark.parametrize("seed", range(6))
def test_survives_any_flip_axis_order_and_crop(seed, tmp_path):
    rng = np.random.default_rng(seed)
    shape = [(5, 5, 5), (1, 6, 6)][seed] if seed < 2 else rng.integers(3, 9, 3)
    steps = Rotation.random(rng=rng).as_matrix() * rng.uniform(0.05, 2, 3)
    clip = blank(*shape, grid=Grid.from_steps(steps, rng.uniform(-200, 200, 3)))
    mask = rng.integers(0, 5, shape)
    mask[:, 0] = mask[:, :, -1] = 0
    write_mask(tmp_path / "mask.nii.gz", mask, clip)
    whole = nib.load(tmp_path / "mask.nii.gz")
    for image, axes, signs in product(
        (whole, whole.slicer[:-1, 1:]), permutations(range(3)), product((1, -1), repeat=3)
    ):
        nib.save(image.as_reoriented(np.column_stack([axes, signs])), tmp_path / "turned.nii")
        np.testing.assert_array_equal(read_mask(tmp_path / "turned.nii", clip), mask)


@pytest.mark.parametrize(("label", "dtype"), [(True, "u1"), (255, "u1"), (300, "u2"), (70_000, "u4")])
def test_smallest_dtype(label, dtype, tmp_path):
    mask = np.zeros((3, 4, 5), type(label))
    mask[0, 0, 0], mask[2, 1, 3] = 1, label
    write_mask(tmp_path / "new/MASK.NII.GZ", mask, blank(3, 4, 5))
    (path,) = (tmp_path / "new").iterdir()
    assert path.read_bytes().startswith(b"\x1f\x8b")
    np.testing.assert_array_equal(read_mask(path, blank(3, 4, 5)), mask.astype(dtype), strict=True)


def test_no_second_copy_in_memory(tmp_path):
    clip = blank(400, 200, 300)
    mask = np.ones(clip.frames.shape, bool)
    nib.save(nib.Nifti1Image(mask.T.astype(np.uint16), np.eye(4)), tmp_path / "wide.nii.gz")
    tracemalloc.start()
    try:
        write_mask(tmp_path / "mask.nii.gz", mask, clip)
        assert tracemalloc.get_traced_memory()[1] < 0.2 * mask.nbytes
        read_mask(tmp_path / "wide.nii.gz", clip)
        assert tracemalloc.get_traced_memory()[1] < 1.3 * mask.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "mask", "cause"),
    [
        ("a.nii", np.zeros((5, 4, 3), int), "shape"),
        ("a.nii", np.zeros((3, 4, 5)), "integers"),
        ("a.nii", np.full((3, 4, 5), -1), "integers"),
        ("a.png", np.zeros((3, 4, 5), int), "one frame"),
        ("a.jpg", np.zeros((3, 4, 5), int), "format"),
    ],
)
def test_writing_is_refused(name, mask, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        write_mask(tmp_path / name, mask, blank(3, 4, 5))
    assert not list(tmp_path.iterdir())


def test_label_descriptions(tmp_path):
    path = tmp_path / "labels.txt"
    lines = [
        "# ITK-SnAP Label Description File",
        '    0     0    0    0        0  0  0    "Clear Label"',
        "",
        '    1   255    0    0        1  1  1    "Distal radius"',
        '   12     0  255    0     0.45  1  0    "Épiphyse #2"',
    ]
    path.write_text("\r\n".join(lines), "utf-8-sig")
    assert read_label_descriptions(path) == {1: "Distal radius", 12: "Épiphyse #2"}
    for text, cause in [
        ("1,radius", "line 1 is not"),
        (lines[1], "no label"),
        (f"{lines[3]}\n" * 2, "again"),
    ]:
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            read_label_descriptions(path)


@pytest.mark.skipif(not HIP.is_dir(), reason="needs the public data beside the checkout")
def test_real_mask_is_the_transposed_array(caplog):
    path = HIP / "labels/167857.nii.gz"
    mask = read_mask(path, read_clip(HIP / "images/167857.dcm"))
    np.testing.assert_array_equal(mask, np.asarray(nib.load(path).dataobj).T)
    assert not caplog.text
