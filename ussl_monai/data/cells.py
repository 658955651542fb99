"""The numbers in a manifest's cells. Each parser adds what is wrong to `faults`."""

import re

_MAX_FPS = 1000


def _number(text: str) -> float | None:
    is_plain = re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?", text)
    return float(text.replace(",", ".")) if is_plain else None


def parse_fps(text: str, faults: list[str]) -> float | None:
    fps = _number(text)
    if fps and fps <= _MAX_FPS:
        return fps
    faults.append(f"fps '{text}' is not a number above 0 and up to {_MAX_FPS}; leave it blank if unknown")
    return None


def parse_bounds(first: str | None, last: str | None, faults: list[str]) -> tuple[int, int] | None:
    if (first is None) != (last is None):
        faults.append("only one of pleura_x0 and pleura_x1 is given; give both or neither")
    x0, x1 = _pixel("pleura_x0", first, faults), _pixel("pleura_x1", last, faults)
    if x0 is None or x1 is None:
        return None
    if x0 >= x1:
        faults.append(f"pleura_x0 ({x0}) must be less than pleura_x1 ({x1})")
    return x0, x1


def _pixel(column: str, text: str | None, faults: list[str]) -> int | None:
    if text is None:
        return None
    value = _number(text)
    if re.fullmatch(r"[1-9][.,]\d{3}", text):
        faults.append(f"{column} '{text}' may have a decimal or a thousands mark; write it with digits only")
    elif value is None or not value.is_integer():
        faults.append(f"{column} '{text}' is not a whole number of pixels, 0 or more")
    else:
        return int(value)
    return None


def parse_frames(text: str, faults: list[str]) -> tuple[int, ...]:
    """Frame numbers as ITK-SNAP shows them, such as `1-5 36`, to indices from 0."""
    frames: set[int] = set()
    for part in re.split(r"[\s,;]+", re.sub(r"\s*[-\u2013]\s*", "-", text).strip(",; ")):
        match = re.fullmatch(r"([1-9]\d{0,4})(?:-([1-9]\d{0,4}))?", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            faults.append(f"empty_frames '{text}' is not frame numbers from 1, such as 1-5 36")
            return ()
        frames.update(range(int(match[1]) - 1, int(match[2] or match[1])))
    return tuple(sorted(frames))
