"""The geometry of a probe's beams."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Probe:
    """A linear or convex array.

    A point is either (depth along its beam, distance along the face from the middle) or Cartesian
    (down, across) from the middle of the face. All are in mm.

    Attributes:
        width_mm: Length of the face, along its curve.
        radius_mm: Of a convex face; None for a linear one.
        beams: Scan lines in a frame.
        samples: Along each beam, whatever the depth.
        psf: (axial, lateral) standard deviation of the point-spread function, in samples and beams.
    """

    width_mm: float
    radius_mm: float | None = None
    beams: int = 96
    samples: int = 160
    psf: tuple[float, float] = (0.6, 1.2)

    @property
    def beams_mm(self) -> NDArray:
        """(beams,) distance of each along the face, from its middle."""
        return (np.arange(self.beams) - (self.beams - 1) / 2) * self.pitch_mm(0)

    def pitch_mm(self, depth_mm: float) -> float:
        """Distance between neighbouring beams at a depth."""
        spread = 1 if self.radius_mm is None else 1 + depth_mm / self.radius_mm
        return spread * self.width_mm / self.beams

    def to_cartesian(self, depth: NDArray, along: NDArray) -> tuple[NDArray, NDArray]:
        if self.radius_mm is None:
            return depth, along
        reach, angle = self.radius_mm + depth, along / self.radius_mm
        return reach * np.cos(angle) - self.radius_mm, reach * np.sin(angle)

    def to_beams(self, down: NDArray, across: NDArray) -> tuple[NDArray, NDArray]:
        if self.radius_mm is None:
            return down, across
        from_apex = down + self.radius_mm
        return np.hypot(from_apex, across) - self.radius_mm, np.arctan2(across, from_apex) * self.radius_mm
