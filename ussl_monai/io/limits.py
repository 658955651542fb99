"""The largest clip that is read. Readers check before they allocate."""

from ussl_monai.io.errors import Refusal

MAX_SIDE = 8192
MAX_FRAMES = 50_000
MAX_PIXELS = 8_000_000_000


def check_size(frames: int, rows: int, columns: int) -> None:
    """Refuse a clip that is empty or past a limit."""
    size = f"{columns}x{rows} pixels"
    if min(frames, rows, columns) < 1:
        raise Refusal(f"the file is damaged or cut short: it declares {frames} frames of {size}")
    if max(rows, columns) > MAX_SIDE:
        raise Refusal(f"frames of {size} are past the limit of {MAX_SIDE} a side", "Export it smaller")
    if frames > MAX_FRAMES:
        raise Refusal(f"{frames:,} frames are past the limit of {MAX_FRAMES:,}", "Export shorter clips")
    if frames * rows * columns > MAX_PIXELS:
        raise Refusal(
            f"{frames:,} frames of {size} are past the limit of {MAX_PIXELS / 1e9:g} GB of grey pixels",
            "Export shorter clips",
        )
