"""Small drawn scans with a known beam and pleural line."""

import cv2
import numpy as np

from ussl_monai.mmode import Box

HEIGHT, WIDTH = 200, 220
LINE = Box(x0=80, x1=140, y0=56, y1=65)
TOP, LEFT = 50, 90  # Where `on_screen` puts the scan.

_ROWS, _COLUMNS = np.mgrid[:HEIGHT, :WIDTH]
_RADIUS = np.hypot(_COLUMNS - WIDTH / 2, _ROWS + 110)
SECTOR = (np.abs(_COLUMNS - WIDTH / 2) < 0.36 * (_ROWS + 110)) & (_RADIUS > 118) & (_RADIUS < 305)
RECTANGLE = np.ones((HEIGHT, WIDTH), bool)


def speckle(seed: int) -> np.ndarray:
    """Rayleigh speckle with a mean of 1, wider than it is deep."""
    parts = np.random.default_rng(seed).normal(size=(HEIGHT, WIDTH, 2))
    envelope = np.linalg.norm(cv2.GaussianBlur(parts, (0, 0), sigmaX=1.6, sigmaY=0.7), axis=2)
    return envelope / envelope.mean()


def film(pictures: list[np.ndarray], shape: np.ndarray = SECTOR, noise: float = 2.0) -> np.ndarray:
    noisy = np.stack(pictures) + np.random.default_rng(0).normal(0, noise, (len(pictures), HEIGHT, WIDTH))
    return (np.clip(noisy, 0, 255).round() * shape).astype(np.uint8)


def lung(
    *, sliding: bool = True, shape: np.ndarray = SECTOR, noise: float = 2.0, count: int = 12
) -> np.ndarray:
    """A rib space with decoys: a fascia and ribs brighter than the pleura, and two A-lines."""

    def ridge(row: int) -> np.ndarray:
        return np.exp(-(((_ROWS - row) / 2.0) ** 2))

    space = cv2.blur(((LINE.x0 <= _COLUMNS) & (LINE.x1 > _COLUMNS)).astype(float), (5, 1))
    in_wall = np.where(space > 0.5, _ROWS < 60, _ROWS < 44)
    wall = in_wall * (25 + 20 * speckle(1)) + 60 * ridge(18) + 170 * ridge(30) + 190 * ridge(44) * (1 - space)
    lines = space * (130 * ridge(60) + 70 * ridge(116) + 35 * ridge(172))
    haze = space * ~in_wall * 75 * np.exp(-(_ROWS - 60) / 90)
    grain = 0.7 + 0.3 * speckle(2)
    pictures = [5 + wall + lines + haze * np.roll(grain, 2 * t * sliding, axis=1) for t in range(count)]
    return film(pictures, shape, noise)


def place(scan: np.ndarray, shape: np.ndarray = SECTOR, background: int = 0) -> np.ndarray:
    """Pad frames, or a mask, to the size of the screen."""
    screen = np.full((*scan.shape[:-2], HEIGHT + 100, WIDTH + 160), background, scan.dtype)
    screen[..., TOP : TOP + HEIGHT, LEFT : LEFT + WIDTH][..., shape] = scan[..., shape]
    return screen


def on_screen(scan: np.ndarray, shape: np.ndarray = SECTOR, background: int = 0) -> np.ndarray:
    """Surround a scan with a title bar, clock, settings, grey bar, ruler and moving ECG trace."""
    screen = place(scan, shape, background)
    along = np.arange(LEFT, LEFT + WIDTH)
    for t, frame in enumerate(screen):
        frame[:30] = 90
        cv2.putText(frame, f"HOSPITAL 12:00:{t:02}", (10, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255, 2)
        for row in range(60, 150, 15):
            cv2.putText(frame, "Gain 50", (4, row), cv2.FONT_HERSHEY_SIMPLEX, 0.45, 230)
        frame[60:200, -30:-14] = np.linspace(255, 0, 140)[:, None]
        frame[TOP : TOP + HEIGHT : 20, LEFT + WIDTH + 6 : LEFT + WIDTH + 14] = 255
        trace = np.column_stack([along, 285 - 20 * ((along + 5 * t) % 60 < 3)])
        cv2.polylines(frame, [trace.astype(np.int32)], False, 220)
    return screen
