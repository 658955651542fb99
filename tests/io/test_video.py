import av
import numpy as np
import pytest

from ussl_monai.io import InputError, read_clip


@pytest.fixture
def write(tmp_path, truth):
    def save(container, codec, pixel_format="yuv420p", *, frames=truth, display=None, title=None, **options):
        path = tmp_path / "clip"
        quality = {"qmax": "2"} | ({"crf": "10"} if codec.startswith("libx") else {})
        with av.open(str(path), "w", format=container, options=options) as output:
            stream = output.add_stream(codec, rate=25, options=quality)
            stream.cctx.height, stream.cctx.width = frames.shape[1:]
            stream.cctx.pix_fmt = pixel_format
            if title:
                output.metadata["title"] = stream.metadata["title"] = title
            if display:
                stream.set_display_rotation(**display)
            for frame in frames:
                rgb = np.stack([frame] * 3, axis=-1)
                output.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
            output.mux(stream.encode())
        return path

    return save


@pytest.mark.parametrize(
    "kind",
    [
        ("mpeg", "mpeg2video"),
        ("mpeg2video", "mpeg2video"),
        ("mpegts", "libx264"),
        ("asf", "wmv2"),
        ("avi", "libx264"),
        ("avi", "rawvideo", "yuyv422"),
        ("matroska", "ffv1", "gray"),
        ("matroska", "ffv1", "yuv420p10le"),
    ],
    ids="-".join,
)
def test_other_containers_and_pixel_formats(write, error, kind):
    clip = read_clip(write(*kind))
    assert error(clip.frames) < 3
    assert clip.fps == 25
    np.testing.assert_allclose(clip.times_s, np.arange(10) / 25)


def test_a_title_that_is_not_utf8_changes_nothing(write):
    path = write("avi", "libx264", title="Poumon anterieur")
    clean = read_clip(path)
    assert b"anterieur" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"anterieur", "antérieur".encode("latin-1")))
    np.testing.assert_array_equal(read_clip(path).frames, clean.frames)


def test_bare_stream_has_no_rate(write, error):
    clip = read_clip(write("h264", "libx264"))
    assert error(clip.frames) < 3
    assert clip.fps is None


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_shown_as_a_player_shows_it(write, truth, error, turns, mirrored):
    stored = np.rot90(truth[..., ::-1] if mirrored else truth, -turns, axes=(1, 2))
    path = write("mp4", "libx264", frames=stored, display={"degrees": 90 * turns, "hflip": mirrored})
    assert error(read_clip(path).frames) < 3


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("mp4", "libx264", {"movflags": "faststart"}),
        ("mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"}),
        ("asf", "wmv2", {}),
    ],
)
def test_cut_after_a_sound_index(write, error, container, codec, options):
    path = write(container, codec, **options)
    assert error(read_clip(path).frames) < 3
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="cut short"):
        read_clip(path)


def test_bytes_after_the_end_are_harmless(cases, tmp_path, error):
    (tmp_path / "clip").write_bytes((cases / "video/h264.mp4").read_bytes() + b"a maker's own trailer")
    assert error(read_clip(tmp_path / "clip").frames) < 3


def test_damage_is_not_concealed(write, capfd):
    path = write("avi", "mpeg4")
    data = bytearray(path.read_bytes())
    data[-2000:-1800] = bytes(200)
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        read_clip(path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("text", ["ffconcat version 1.0\nfile clip\n", "#EXTM3U\n#EXTINF:1,\nclip\n"])
def test_playlists_are_not_followed(write, text):
    playlist = write("mpegts", "libx264").with_name("list.mp4")
    playlist.write_text(text)
    with pytest.raises(InputError, match="not DICOM, video"):
        read_clip(playlist)


def test_frame_size_limit(write):
    with pytest.raises(InputError, match="past the limit"):
        read_clip(write("avi", "rawvideo", frames=np.zeros((1, 2, 9000), np.uint8)))
