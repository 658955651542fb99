import numpy as np
import pytest
from PIL import Image

from ussl_monai.reports.canvas import Canvas, Panel, fit

RED = (255, 0, 0)


@pytest.mark.parametrize(("down", "row"), [((0, 1), 55), ((1, 0), 105)])
def test_a_value_is_drawn_in_line_with_its_ticks(down, row):
    canvas = Canvas(300, 200, grey=255)
    panel = Panel(canvas, 50, 30, 201, 101, (100, 300), down)
    panel.dots([150], [0.25], RED, 2)
    panel.label("Title", "Column")
    assert np.argwhere((canvas.pixels == RED).all(axis=2)).mean(axis=0).round().tolist() == [row, 100]
    assert np.flatnonzero(canvas.pixels[133, :, 0] == 0).tolist() == [50, 100, 150, 200, 250]
    assert np.flatnonzero(canvas.pixels[:135, 47, 0] == 0).tolist() == [30, 80, 130]


def test_a_long_path_keeps_its_end():
    assert fit("a/b.dcm", 200, 14, keep_end=True) == "a/b.dcm"
    shown = fit("series/" * 50 + "IM0042.dcm", 200, 14, keep_end=True)
    assert shown.startswith("…")
    assert shown.endswith("series/IM0042.dcm")
    assert len(shown) < 40


def test_any_name_is_one_line_that_stops_at_the_edge(tmp_path):
    canvas = Canvas(120, 60, grey=255)
    canvas.text(10, 5, "Палата é\n\udcff $^$" * 20)
    canvas.save(tmp_path / "picture.png")
    rows, columns = np.nonzero(np.asarray(Image.open(tmp_path / "picture.png"))[..., 0] < 255)
    assert 5 <= rows.min() < rows.max() < 23
    assert 10 <= columns.min() < 110 < columns.max()
