import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from ussl_monai.io import Header, InputError, read_clip, read_header

EXPECTED = json.loads((Path(__file__).parent / "cases/expected.json").read_text())
REAL = Path(__file__).parents[3] / "shared/data"

# pytest discards the filter that the reader sets.
pytestmark = pytest.mark.filterwarnings("ignore:::pydicom.charset", "ignore:::pydicom.valuerep")


@pytest.mark.parametrize("name", EXPECTED)
def test_known_pattern(name, cases, truth, error):
    want = EXPECTED[name]
    clip = read_clip(cases / name)
    assert error(clip.frames, truth[: want["frames"], :, : want["columns"]]) <= want["tolerance"]
    assert clip.fps == want["fps"]
    assert clip.spacing_mm == pytest.approx(want["spacing_mm"])
    if want["fps"] is None:
        assert clip.times_s is None
    else:
        times_ms = want["times_ms"] or np.arange(want["frames"]) * 1000 / want["fps"]
        np.testing.assert_allclose(clip.times_s * 1000, times_ms)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bad/empty.dcm", "the file is empty"),
        ("bad/empty.mp4", "the file is empty"),
        ("bad/missing_frames.dcm", "the header says 10 frames, the file holds 7"),
        ("bad/report.dcm", "a structured report with no image"),
        ("bad/text.dcm", "not DICOM, video or a still"),
        ("bad/truncated.avi", "the file is cut short"),
        ("bad/truncated_index_last.mp4", "the file is cut short"),
        ("bad/truncated_jpeg.dcm", "the file is cut short"),
        ("bad/truncated_raw.dcm", "the file is cut short"),
        ("disc/DICOMDIR", "DICOMDIR index.*PT000000/ST000000/SE000000/IM000001"),
        ("disc", "this is a folder"),
        ("absent.dcm", "no such file"),
    ],
)
def test_refusal_names_file_and_cause(name, cause, cases):
    with pytest.raises(InputError, match=cause) as caught:
        read_clip(cases / name)
    assert str(caught.value).startswith(f"{cases / name}: ")
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("name", EXPECTED)
def test_every_kind_is_refused_quietly_when_cut_short(name, cases, tmp_path, capfd):
    data = (cases / name).read_bytes()
    for share in (0.01, 0.3, 0.9):
        (tmp_path / "clip").write_bytes(data[: int(len(data) * share)])
        with pytest.raises(InputError):
            read_clip(tmp_path / "clip")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("source", ["dicom/jpeg_mono.dcm", "video/h264.mp4"])
@pytest.mark.parametrize("name", ["IM_0001", "1.2.826.0.1.42", "with space é.png", "%03d.m3u8"])
def test_known_by_content(source, name, cases, tmp_path, error):
    shutil.copy(cases / source, tmp_path / name)
    assert error(read_clip(str(tmp_path / name)).frames) < 3


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "clip.dcm")
    with pytest.raises(InputError, match="not a regular file"):
        read_clip(tmp_path / "clip.dcm")


def test_threads_read_the_same(cases):
    paths = [cases / name for name in EXPECTED]
    with ThreadPoolExecutor(4) as pool:
        for path, clip in zip(paths, pool.map(read_clip, paths), strict=True):
            np.testing.assert_array_equal(clip.frames, read_clip(path).frames)


def test_header_of_video_is_empty_and_of_text_is_refused(cases):
    assert read_header(cases / "video/h264.mp4") == Header(opens_in_viewers=False)
    with pytest.raises(InputError, match="not DICOM"):
        read_header(cases / "bad/text.dcm")


def test_import_loads_no_codec():
    code = "import sys, ussl_monai.io; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"av", "cv2", "pydicom", "imagecodecs", "nibabel", "itk", "torch", "monai"} & set(
        loaded.split()
    )


@pytest.mark.skipif(not REAL.is_dir(), reason="needs the public data beside the checkout")
@pytest.mark.parametrize(
    ("name", "shape", "fps", "not_b_mode"),
    [
        ("scanners/ITKPOCUS/sonoque_anechoic-3mm-3mm.dcm", (1, 1455, 2083), None, None),
        ("scanners/ITKPOCUS/sonosite-anon-eye1-video.mp4", (100, 720, 960), 25, None),
        ("scanners/dcm4che/US-PAL-8-10x-echo", (10, 430, 600), 1000 / 76, None),
        ("scanners/dcm4che/YBR_422.dcm", (1, 555, 800), None, None),
        ("scanners/dcm4che/jpeg-ls-Palette.dcm", (10, 430, 600), 1000 / 76, None),
        ("scanners/pydicom-data/JPGLosslessP14SV1_1s_1f_8b.dcm", (1, 768, 1024), None, None),
        ("scanners/pydicom-data/OBXXXX1A_rle_2frame.dcm", (2, 600, 800), None, None),
        ("scanners/pydicom-data/US1_J2KI.dcm", (1, 480, 640), None, None),
        ("scanners/pydicom-data/color-pl.dcm", (1, 120, 256), None, "colour Doppler"),
        ("scanners/pydicom-data/gdcm-US-ALOKA-16.dcm", (1, 480, 640), None, None),
        ("hip/images/167854.dcm", (3, 851, 1216), None, None),
        ("covid_blues/lus_videos/patient_1_L1.mp4", (59, 350, 350), 25, None),
    ],
)
def test_real_exports(name, shape, fps, not_b_mode):
    clip = read_clip(REAL / name)
    assert (clip.frames.shape, clip.fps, read_header(REAL / name).not_b_mode) == (shape, fps, not_b_mode)
    assert clip.frames.std() > 10
