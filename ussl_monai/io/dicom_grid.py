"""The grid that ITK gives a DICOM file."""

import numpy as np
from pydicom import Dataset

from ussl_monai.io.dicom_tags import numbers
from ussl_monai.io.grid import Grid


def viewer_grid(dataset: Dataset) -> Grid:
    spacing = numbers(dataset, "PixelSpacing")
    row, column = spacing if len(spacing) == 2 and min(spacing) > 0 else (1, 1)
    cosines = numbers(dataset, "ImageOrientationPatient")
    x, y = np.reshape(cosines if len(cosines) == 6 else [1, 0, 0, 0, 1, 0], (2, 3))
    origin = numbers(dataset, "ImagePositionPatient")
    steps = np.column_stack([x * column, y * row, np.cross(x, y)])
    return Grid.from_steps(steps, np.array(origin if len(origin) == 3 else [0, 0, 0]))
