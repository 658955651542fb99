"""The grid that ITK 5.4 gives a DICOM file. Which tags count depends on the SOP class."""

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.tag import Tag

from ussl_monai.io.dicom_tags import numbers
from ussl_monai.io.grid import Grid

_ULTRASOUND = {
    uid.UltrasoundImageStorage,
    uid.UltrasoundMultiFrameImageStorage,
    "1.2.840.10008.5.1.4.1.1.3",  # Their retired forms
    "1.2.840.10008.5.1.4.1.1.6",
}
_MULTI_FRAME_CAPTURES = {
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
}
# Converters give ultrasound these classes too.
_RADIOGRAPHS = {
    uid.ComputedRadiographyImageStorage,
    uid.DigitalXRayImageStorageForPresentation,
    uid.XRayAngiographicImageStorage,
}


def viewer_grid(dataset: Dataset) -> Grid:
    """Ultrasound regions play no part. Tags that are absent or malformed leave ITK's defaults."""
    sop_class = str(dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID"))
    if sop_class in _MULTI_FRAME_CAPTURES:
        return _from_functional_groups(dataset)
    pixel = numbers(dataset, "ImagerPixelSpacing" if sop_class in _RADIOGRAPHS else "PixelSpacing")
    if sop_class == uid.SecondaryCaptureImageStorage:
        pixel = pixel or numbers(dataset, "NominalScannedPixelSpacing")
    between = 1.0 if sop_class in _ULTRASOUND else _between_frames(dataset)
    return _grid(_direction(dataset), pixel, between, _position(dataset))


def _between_frames(dataset: Dataset) -> float:
    steps = numbers(dataset, "SpacingBetweenSlices")
    if not steps and dataset.get("FrameIncrementPointer") == Tag("FrameTime"):
        steps = numbers(dataset, "FrameTime")
    return steps[0] if steps else 1.0


def _from_functional_groups(dataset: Dataset) -> Grid:
    frames = list(dataset.get("PerFrameFunctionalGroupsSequence") or [])
    groups = [*(dataset.get("SharedFunctionalGroupsSequence") or []), *frames[:1]]
    direction = _direction(_first_item(groups, "PlaneOrientationSequence") or dataset)
    measures = _first_item(groups, "PixelMeasuresSequence")
    origin = _position(_first_item(groups, "PlanePositionSequence"))
    last = _position(_first_item([*frames[-1:], *groups], "PlanePositionSequence"))
    travel = float((last - origin) @ direction[:, 2]) / max(len(frames) - 1, 1)
    between = travel or _between_frames(measures)
    return _grid(direction, numbers(measures, "PixelSpacing"), between, origin)


def _first_item(groups: list[Dataset], keyword: str) -> Dataset:
    return next((group[keyword][0] for group in groups if group.get(keyword)), Dataset())


def _position(dataset: Dataset) -> NDArray:
    position = numbers(dataset, "ImagePositionPatient")
    return np.array(position) if len(position) == 3 else np.zeros(3)


def _direction(dataset: Dataset) -> NDArray:
    cosines = numbers(dataset, "ImageOrientationPatient")
    if len(cosines) != 6 or not any(cosines[:3]) or not any(cosines[3:]):
        return np.eye(3)
    across, down = (axis / np.linalg.norm(axis) for axis in np.reshape(cosines, (2, 3)))
    if abs(across @ down) > 1e-3:
        return np.eye(3)
    normal = np.cross(across, down)
    return np.column_stack([np.cross(down, normal), down, normal])


def _grid(direction: NDArray, pixel: list[float], between: float, origin: NDArray) -> Grid:
    """`pixel` is (row, column). A negative step turns its axis round."""
    row, column = pixel if len(pixel) == 2 else (1, 1)
    return Grid.from_steps(direction * [column or 1, row or 1, between or 1], origin)
