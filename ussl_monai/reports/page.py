"""Self-contained HTML pages, from the templates beside this file."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from PIL import Image

from ussl_monai import __version__
from ussl_monai.io.atomic import replacing

# Okabe and Ito's palette, which survives colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_STYLE = {
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "legend.frameon": False,
    # As text, the browser draws names in any script.
    "svg.fonttype": "none",
    "svg.hashsalt": "ussl",
}


def write_page(file: Path, template: str, **context: object) -> None:
    """Every value is escaped. A template extends `base.html`, whose policy forbids any request."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ussl_monai.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = number
    page = environment.get_template(template).render(version=__version__, **context)
    with replacing(file) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")


def number(value: float | None, digits: int = 3) -> str:
    return "n/a" if value is None else f"{value:z.{digits}f}"


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """In inches. Draw and call `figure_uri` within the block, where a `$` in a name is not mathematics."""
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        yield Figure(figsize=(width, height), layout="constrained")


def figure_uri(figure: Figure) -> str:
    """For an `<img>`'s `src`."""
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return _data_uri("image/svg+xml", stream)


def picture_uri(picture: Image.Image) -> str:
    """For an `<img>`'s `src`. As JPEG, since speckle makes a PNG several times the size."""
    stream = io.BytesIO()
    picture.convert("RGB").save(stream, "JPEG", quality=90, subsampling=0)
    return _data_uri("image/jpeg", stream)


def _data_uri(kind: str, stream: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"
