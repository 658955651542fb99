"""The scanned part of the screen."""

import cv2
import numpy as np


def find_beam(frames: np.ndarray) -> np.ndarray:
    """Mask (H, W) of the scanned sector or rectangle in uint8 frames (T, H, W)."""
    lit = (frames[:: max(1, len(frames) // 8)].max(axis=0) > 4).astype(np.uint8)
    lit = cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    beam = np.zeros(lit.shape, np.uint8)
    if contours:
        cv2.fillConvexPoly(beam, cv2.convexHull(max(contours, key=cv2.contourArea)), 1)
    return beam > 0
