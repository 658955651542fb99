import numpy as np
import pytest
from PIL import Image, ImageFilter

from ussl_monai.io import Clip, InputError, read_mask, write_mask

STILL = Clip(np.zeros((1, 48, 80), np.uint8))
ROWS, COLUMNS = np.indices((48, 80))
DISC = (np.hypot(ROWS - 20, COLUMNS - 25) < 12).astype(np.uint8)
TWO = DISC + 2 * (np.hypot(ROWS - 30, COLUMNS - 60) < 9).astype(np.uint8)


def paint(labels, *colours, dtype=np.uint8):
    return Image.fromarray(np.array(colours, dtype)[labels])


def indexed(labels, *colours):
    image = Image.fromarray(labels)
    image.putpalette(np.ravel(colours).tolist())
    return image


@pytest.fixture
def read(tmp_path):
    def save_and_read(image, name="mask.png", **options):
        image.save(tmp_path / name, **options)
        return read_mask(tmp_path / name, STILL)[0]

    return save_and_read


ONE_LABEL = {
    "grey": paint(DISC, 0, 255),
    "grey 0/1": paint(DISC, 0, 1),
    "1-bit": paint(DISC, 0, 1, dtype=bool),
    "16-bit": paint(DISC, 0, 65535, dtype=np.uint16),
    "grey palette": paint(DISC, 0, 255).convert("P"),
    "white first in the palette": indexed(1 - DISC, (255, 255, 255), (0, 0, 0)),
    "red first in the palette": indexed(1 - DISC, (255, 0, 0), (0, 0, 0)),
    "RGB": paint(DISC, (0, 0, 0), (255, 255, 255)),
    "on opaque black": paint(DISC, (0, 0, 0, 255), (255, 255, 255, 255)),
    "on clear white": paint(DISC, (255, 255, 255, 0), (255, 255, 255, 255)),
    "translucent": paint(DISC, (0, 0, 0, 0), (255, 0, 0, 90)),
    "translucent on opaque black": paint(DISC, (0, 0, 0, 255), (255, 0, 0, 90)),
    "black on clear": paint(DISC, (0, 0, 0, 0), (0, 0, 0, 255)),
    "grey and alpha": paint(DISC, (255, 0), (255, 255)),
}


@pytest.mark.parametrize("kind", ONE_LABEL)
def test_one_label(kind, read):
    np.testing.assert_array_equal(read(ONE_LABEL[kind]), DISC, strict=True)


@pytest.mark.parametrize("colour", [0, (0, 0, 0), (0, 0, 0, 255), (0, 0, 0, 0), (255, 255, 255, 0)])
def test_empty(colour, read):
    assert not read(paint(0 * DISC, colour)).any()


@pytest.mark.parametrize(
    ("image", "labels"),
    [
        (paint(TWO, 0, 128, 255), (128, 255)),
        (paint(TWO, 0, 7, 300, dtype=np.uint16), (7, 300)),
        (indexed(TWO, (0, 0, 0), (0, 0, 255), (128, 0, 0)), (1, 2)),
        (paint(TWO, (0, 0, 0), (0, 0, 255), (255, 255, 0)), (3, 4)),
        (paint(TWO, (0, 0, 0), (0, 0, 255), (0, 0, 0)), (3, 0)),
        (paint(TWO, (0, 0, 0), (2, 2, 2), (0, 0, 2)), (2, 0x1000002)),
    ],
)
def test_label_values(image, labels, read):
    np.testing.assert_array_equal(read(image), np.array([0, *labels])[TWO])


def test_thin_line_is_a_label_and_not_a_soft_edge(read):
    labels = np.where(ROWS == 25, 128, DISC * 255).astype(np.uint8)
    np.testing.assert_array_equal(read(Image.fromarray(labels)), labels)


@pytest.mark.parametrize(
    ("colours", "label"),
    [((0, 255), 1), (((0, 0, 0), (255, 255, 255)), 1), (((0, 0, 0), (0, 255, 0)), 2)],
)
def test_soft_edges_neither_grow_nor_multiply(colours, label, read, tmp_path):
    image = paint(DISC, *colours)
    blurred, damaged = read(image.filter(ImageFilter.GaussianBlur(1))), read(image, "a.jpg", quality=60)
    quantised = read(image.filter(ImageFilter.GaussianBlur(1)).quantize(32))
    for mask in (blurred, quantised, damaged, read(Image.open(tmp_path / "a.jpg"))):
        assert set(np.unique(mask)) == {0, label}
        assert (mask != DISC * label).sum() < 0.04 * DISC.sum()


@pytest.mark.parametrize(
    ("image", "name", "cause"),
    [
        (paint(TWO, 0, 128, 255).filter(ImageFilter.GaussianBlur(1)), "a.png", "soft"),
        (paint(TWO, 0, 128, 255), "a.jpg", "soft"),
        (paint(DISC, 0, 1), "a.jpg", "soft"),
        (paint(TWO, (0, 0, 0), (255, 0, 0), (0, 255, 0)), "a.jpg", "several colours"),
        (paint(DISC, (0, 0, 0, 255), (0, 0, 0, 0)), "a.png", "transparent holes"),
        (
            Image.fromarray(np.random.default_rng(0).integers(0, 256, (48, 80), np.uint8)),
            "a.png",
            "not a mask",
        ),
        (paint(DISC.T, 0, 255), "a.png", "48x80x1 and the clip's is 80x48x1"),
    ],
)
def test_refused(image, name, cause, read):
    with pytest.raises(InputError, match=cause):
        read(image, name)


@pytest.mark.parametrize(
    "labels", [0 * DISC, DISC, 2 * DISC, 255 * DISC, TWO, TWO + 1, ROWS * 5 + COLUMNS % 5]
)
def test_written_png_reads_back(labels, tmp_path):
    write_mask(tmp_path / "mask.png", labels[None], STILL)
    np.testing.assert_array_equal(read_mask(tmp_path / "mask.png", STILL)[0], labels)


def test_written_png_is_visible(tmp_path):
    for labels, want in [(DISC, paint(DISC, 0, 255)), (TWO, paint(TWO, (0, 0, 0), (255, 0, 0), (0, 255, 0)))]:
        write_mask(tmp_path / "mask.png", labels[None], STILL)
        np.testing.assert_array_equal(Image.open(tmp_path / "mask.png").convert(want.mode), want)
