import numpy as np
import pytest
from PIL import ExifTags, Image

from ussl_monai.io import InputError, read_clip


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("PNG", "L"), ("PNG", "P"), ("PNG", "RGBA"), ("JPEG", "RGB"), ("BMP", "RGB"), ("TIFF", "RGB")],
)
def test_one_untimed_frame(tmp_path, truth, error, kind, mode):
    path = tmp_path / "picture"
    Image.fromarray(truth[0]).convert(mode).save(path, kind, quality=95 if kind == "JPEG" else None)
    clip = read_clip(path)
    assert error(clip.frames, truth[:1]) <= (3 if kind == "JPEG" else 0)
    assert (clip.fps, clip.times_s, clip.spacing_mm) == (None, None, None)

    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="cut short"):
        read_clip(path)


def test_16_bits_are_scaled(tmp_path, truth, error):
    Image.fromarray(truth[0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    assert error(read_clip(tmp_path / "deep.png").frames, truth[:1]) == 0


@pytest.mark.parametrize("name", ["turned.png", "turned.tif"])
def test_orientation_is_applied(tmp_path, truth, error, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(truth[0])).save(tmp_path / name, exif=exif)
    assert error(read_clip(tmp_path / name).frames, truth[:1]) == 0


def test_no_page_of_a_stack_is_dropped(tmp_path, truth, error):
    first, *rest = map(Image.fromarray, truth)
    first.save(tmp_path / "stack.tif", save_all=True, append_images=rest)
    assert error(read_clip(tmp_path / "stack.tif").frames) == 0


def test_size_limit(tmp_path):
    Image.new("L", (9000, 1)).save(tmp_path / "wide.png")
    with pytest.raises(InputError, match="past the limit"):
        read_clip(tmp_path / "wide.png")
