import shutil

import pytest

from ussl_monai.io import InputError, find_clips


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
