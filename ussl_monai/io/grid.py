"""Where a viewer puts a clip's pixels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Grid:
    """The geometry that ITK, and so ITK-SNAP and Slicer, give a file. Masks share it with their clip.

    It is no calibration: most ultrasound files get a spacing of 1. Axes run (column, row, frame),
    and space is ITK's (left, posterior, superior).

    Attributes:
        origin: The centre of the first pixel.
        direction: ITK's matrix, row by row. Its columns are the unit vectors of the three axes.
    """

    spacing: Vector = (1.0, 1.0, 1.0)
    origin: Vector = (0.0, 0.0, 0.0)
    direction: tuple[Vector, Vector, Vector] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))

    @classmethod
    def from_steps(cls, steps: NDArray, origin: NDArray) -> Grid:
        """`steps` is (3, 3), with the move from one pixel to the next along each axis as its columns."""
        spacing = np.linalg.norm(steps, axis=0)
        first, second, third = map(_vector, steps / spacing)
        return cls(_vector(spacing), _vector(origin), (first, second, third))

    @property
    def affine(self) -> NDArray[np.float64]:
        """(4, 4), from (column, row, frame, 1) to space."""
        affine = np.eye(4)
        affine[:3, :3] = np.multiply(self.direction, self.spacing)
        affine[:3, 3] = self.origin
        return affine


def _vector(values: NDArray) -> Vector:
    x, y, z = map(float, values)
    return x, y, z
