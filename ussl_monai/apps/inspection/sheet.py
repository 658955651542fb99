"""The contact sheet: pages of one frame for each clip."""

from collections.abc import Sequence
from pathlib import Path

from ussl_monai.apps.inspection.examine import BONE, Finding
from ussl_monai.reports.canvas import COLOURS, WHITE, Canvas, Colour, fit
from ussl_monai.reports.overlay import LINE_HEIGHT, TILE

ACROSS, PER_PAGE, GAP, TEXT_SIZE = 4, 16, 8, 12
GREY, ORANGE = (170, 170, 170), COLOURS[0]
KEY = "Box: the pleural line. Tint: the mask, in its fullest frame. Research software, not a medical device."


def draw_page(file: Path, findings: Sequence[Finding]) -> None:
    tiles = [(finding, finding.tile) for finding in findings if finding.tile is not None]
    captions = 3 * LINE_HEIGHT + 2
    width, height = TILE + GAP, captions + max(len(tile) for _, tile in tiles) + GAP
    bottom = -(-len(tiles) // ACROSS) * height + GAP
    page = Canvas(min(max(len(tiles), 2), ACROSS) * width + GAP, bottom + 24, grey=32)
    for place, (finding, tile) in enumerate(tiles):
        left, top = GAP + place % ACROSS * width, GAP + place // ACROSS * height
        page.paste(left, top + captions, tile)
        for row, (text, colour) in enumerate(_captions(finding)):
            page.text(
                left,
                top + row * LINE_HEIGHT,
                fit(text, TILE, TEXT_SIZE, keep_end=row == 0),
                colour,
                size=TEXT_SIZE,
            )
    page.text(GAP, bottom, KEY, GREY, size=TEXT_SIZE)
    page.save(file)


def _captions(finding: Finding) -> list[tuple[str, Colour]]:
    case = finding.case
    facts = [f"{finding.seconds:.1f} s at {finding.fps:.3g} fps" if finding.seconds else None, case.label]
    verdicts = {BONE: finding.verdicts[BONE]} if case.mask and BONE in finding.verdicts else finding.verdicts
    problem = next((f"{bundle}: {v.reason}" for bundle, v in verdicts.items() if v.reason), "")
    return [(case.image, WHITE), (", ".join(filter(None, facts)), GREY), (problem, ORANGE)]
