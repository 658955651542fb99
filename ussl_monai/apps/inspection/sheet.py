"""The contact sheet: pages of one frame for each clip."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from ussl_monai.apps.inspection.examine import BONE, Finding
from ussl_monai.io.atomic import replacing
from ussl_monai.reports.overlay import COLOURS, LINE_HEIGHT, TILE

ACROSS, PER_PAGE, GAP = 4, 16, 8
WHITE, GREY, ORANGE = (255, 255, 255), (170, 170, 170), COLOURS[0]
# Pillow's own font has no accents.
FONT = ImageFont.truetype(Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf", 12)
KEY = "Box: the pleural line. Tint: the mask, in its fullest frame. Research software, not a medical device."


def draw_page(file: Path, findings: Sequence[Finding]) -> None:
    tiles = [(finding, Image.fromarray(finding.tile)) for finding in findings if finding.tile is not None]
    captions = 3 * LINE_HEIGHT + 2
    width, height = TILE + GAP, captions + max(tile.height for _, tile in tiles) + GAP
    bottom = -(-len(tiles) // ACROSS) * height + GAP
    page = Image.new("RGB", (min(max(len(tiles), 2), ACROSS) * width + GAP, bottom + 24), (32, 32, 32))
    pen = ImageDraw.Draw(page)
    for place, (finding, tile) in enumerate(tiles):
        left, top = GAP + place % ACROSS * width, GAP + place // ACROSS * height
        page.paste(tile, (left, top + captions))
        for row, (text, colour) in enumerate(_captions(finding)):
            pen.text((left, top + row * LINE_HEIGHT), _fit(text, keep_end=row == 0), colour, font=FONT)
    pen.text((GAP, bottom), KEY, GREY, font=FONT)
    with replacing(file) as scratch:
        page.save(scratch, compress_level=1)


def _captions(finding: Finding) -> list[tuple[str, tuple[int, int, int]]]:
    case = finding.case
    facts = [f"{finding.seconds:.1f} s at {finding.fps:.3g} fps" if finding.seconds else None, case.label]
    verdicts = {BONE: finding.verdicts[BONE]} if case.mask and BONE in finding.verdicts else finding.verdicts
    problem = next((f"{bundle}: {v.reason}" for bundle, v in verdicts.items() if v.reason), "")
    return [(case.image, WHITE), (", ".join(filter(None, facts)), GREY), (problem, ORANGE)]


def _fit(text: str, *, keep_end: bool) -> str:
    text = shown = " ".join(text.encode(errors="replace").decode().split())
    length = min(len(text), TILE // 3)
    while FONT.getlength(shown) > TILE:
        length -= 2
        shown = f"…{text[-length:]}" if keep_end else f"{text[:length]}…"
    return shown
