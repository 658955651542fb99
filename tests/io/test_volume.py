import shutil

import nibabel as nib
import numpy as np
import pytest

from ussl_monai.io import InputError, find_clips, read_clip, read_header, write_volume


@pytest.mark.parametrize("name", ["clip.nii", "clip.nii.gz", "clip.nrrd", "rgb.nii.gz", "xy1t.nii.gz"])
def test_known_pattern_under_any_name(name, cases, tmp_path, error):
    clip = read_clip(shutil.copy(cases / "volume" / name, tmp_path / "sweep é"))
    assert error(clip.frames) == 0
    assert (clip.fps, clip.spacing_mm) == (25 if name == "xy1t.nii.gz" else None, (0.3, 0.2))


@pytest.mark.parametrize(("dtype", "white"), [("i2", 255), (">u2", 4095), ("u2", 65535), ("f4", 1)])
def test_wider_pixels(dtype, white, truth, tmp_path, error):
    nib.save(nib.Nifti1Image((truth.T * (white / 255)).astype(dtype), np.eye(4)), tmp_path / "clip.nii")
    clip = read_clip(tmp_path / "clip.nii")
    assert (error(clip.frames), clip.spacing_mm) == (0, None)


@pytest.mark.parametrize(
    ("voxels", "cause"),
    [
        (np.zeros((4, 4, 2, 2), np.uint8), "not one series"),
        (np.zeros((9000, 1, 1), np.uint8), "past the limit"),
        (np.full((4, 4, 2), -3.0), "not grey levels"),
    ],
)
def test_refused(voxels, cause, tmp_path):
    nib.save(nib.Nifti1Image(voxels, np.eye(4)), tmp_path / "clip.nii")
    with pytest.raises(InputError, match=cause):
        read_clip(tmp_path / "clip.nii")


@pytest.mark.parametrize(
    ("element", "dtype", "channels"),
    [
        ("UCHAR", "u1", 3),
        ("USHORT", "<u2", 3),
        ("CHAR", "i1", 1),
        ("LONG_LONG", "<i8", 1),
        ("DOUBLE", "<f8", 1),
    ],
)
def test_metaimage_pixel_types(element, dtype, channels, truth, tmp_path, error):
    header = (
        f"NDims = 3\nDimSize = 80 48 10\nElementNumberOfChannels = {channels}\n"
        f"BinaryData = True\nElementType = MET_{element}\nElementDataFile = LOCAL\n"
    )
    voxels = np.repeat(truth // 2, channels).astype(dtype)
    (tmp_path / "clip").write_bytes(header.encode() + voxels.tobytes())
    assert error(read_clip(tmp_path / "clip").frames, truth // 2) == 0


def test_detached_header_is_refused(tmp_path):
    (tmp_path / "clip.mhd").write_text("ObjectType = Image\nNDims = 3\nElementDataFile = clip.raw\n")
    with pytest.raises(InputError, match="another file"):
        read_clip(tmp_path / "clip.mhd")


def test_folder_search_takes_volumes_and_sets_masks_aside(cases, tmp_path):
    for name in ("volume/clip.nii.gz", "mask/itk_sparse.nii.gz", "bad/truncated_mask.nii.gz"):
        shutil.copy(cases / name, tmp_path)
    clips, others = find_clips(tmp_path)
    assert [path.name for path in clips] == ["clip.nii.gz", "truncated_mask.nii.gz"]
    assert [(path.name, reason[:6]) for path, reason in others] == [("itk_sparse.nii.gz", "a mask")]


@pytest.mark.parametrize(
    ("name", "opens"),
    [("video/h264.mp4", False), ("dicom/h264_mp4.dcm", False), ("dicom/spacing_with_position.dcm", True)],
)
def test_written_volume_stands_in_for_its_source(name, opens, cases, tmp_path):
    clip = read_clip(cases / name)
    write_volume(tmp_path / "clip.nii.gz", clip)
    copy = read_clip(tmp_path / "clip.nii.gz")
    np.testing.assert_array_equal(copy.frames, clip.frames)
    np.testing.assert_allclose(copy.grid.affine, clip.grid.affine, atol=1e-6)
    assert read_header(cases / name).opens_in_viewers == opens
    assert read_header(tmp_path / "clip.nii.gz").opens_in_viewers
