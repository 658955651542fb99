import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from ussl_monai.io import InputError, find_clips
from ussl_monai.phantom import simulate_lung


def test_export_is_sorted_into_clips_and_others(cases, tmp_path):
    export = tmp_path / ".hidden parent" / "export"
    shutil.copytree(cases / "disc", export)
    shutil.copytree(cases / "disc", export / ".Trash")
    copies = {
        "report.dcm": "bad/report.dcm",
        "text.DCM": "bad/text.dcm",
        "empty.mp4": "bad/empty.mp4",
        "video.txt": "video/h264.mp4",
        "._video.mp4": "video/h264.mp4",
        "README": "bad/text.dcm",
        "manifest.csv": "bad/text.dcm",
    }
    for name, source in copies.items():
        shutil.copy(cases / source, export / name)
    (export / "cut").write_bytes((cases / "dicom/rgb.dcm").read_bytes()[:400])

    clips, others = find_clips(export)

    assert [path.relative_to(export).as_posix() for path in clips] == [
        "PT000000/ST000000/SE000000/IM000000",
        "PT000000/ST000000/SE000000/IM000001",
        "cut",
        "empty.mp4",
        "text.DCM",
        "video.txt",
    ]
    assert [(path.name, reason) for path, reason in others] == [
        ("DICOMDIR", "a DICOMDIR index, not a clip"),
        ("README", "a stray file: not DICOM, video or a still picture"),
        ("manifest.csv", "a spreadsheet"),
        ("report.dcm", "a structured report with no image"),
    ]


def test_linked_folders_are_searched_once(cases, tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "linked").symlink_to(cases / "disc/PT000000/ST000000/SE000000")
    (tmp_path / "broken.dcm").symlink_to(tmp_path / "gone")
    clips, others = find_clips(tmp_path)
    assert clips == [tmp_path / name for name in ("broken.dcm", "linked/IM000000", "linked/IM000001")]
    assert others == []


def test_missing_folder(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        find_clips(tmp_path / "absent")


def test_masks_are_set_aside_and_scans_are_kept_whatever_their_names(cases, tmp_path):
    scan = simulate_lung(1, sliding=True, seconds=0.2).clip.frames[0]
    blob = np.zeros_like(scan)
    blob[40:80, 30:110] = 255
    masks = {
        "a.png": blob,
        "values.bmp": blob // 255 * 2,
        "red.png": np.dstack([blob, blob * 0, blob * 0]),
        "labels/blank.png": blob * 0,
        "a_mask.jpg": blob,
        "soft_seg.png": cv2.GaussianBlur(blob, (5, 5), 1),
    }
    scans = {
        "masks/scan.png": scan,
        "scan_label.jpg": scan,
        "dark_mask.png": scan // 4,
        "bright_mask.png": cv2.multiply(scan, 3),
        "four_bits_mask.png": scan // 16 * 16,
        "blank.png": blob * 0,
    }
    for name, pixels in (masks | scans).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / name)
    shutil.copy(cases / "mask/itk_multi.nii.gz", tmp_path / "b.nii.gz")
    shutil.copy(cases / "volume/clip.nii.gz", tmp_path / "masks/clip.nii.gz")

    clips, others = find_clips(tmp_path)
    assert set(clips) == {tmp_path / name for name in (*scans, "masks/clip.nii.gz")}
    assert dict(others) == {tmp_path / name: "a mask, not a clip" for name in (*masks, "b.nii.gz")}
