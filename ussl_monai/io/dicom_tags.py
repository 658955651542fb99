"""Timing, calibration and imaging mode from a DICOM header."""

import math
import re
from typing import Any

import numpy as np
from pydicom import Dataset, uid
from pydicom.multival import MultiValue

from ussl_monai.io import timing
from ussl_monai.io.clip import PHANTOM_MANUFACTURER, Header
from ussl_monai.io.patients import real_patient

# PS3.3 C.8.5.5.1: Region Spatial Format, Region Data Type and Physical Units
_FORMAT_2D, _FORMAT_M_MODE, _FORMAT_SPECTRAL = 1, 2, 3
_TISSUE, _COLOUR_FLOW = 1, 2
_CENTIMETRES = 3
# PS3.3 C.8.5.6.1.1: the bit map in value 4 of Image Type
_M_MODE_BITS = 0x0002 | 0x0020  # Plain, colour
_SPECTRAL_BITS = 0x0004 | 0x0008  # CW, PW
_COLOUR_BITS = 0x0010 | 0x0100  # Velocity, power


def header(dataset: Dataset) -> Header:
    return Header(
        patient=real_patient(_text(dataset, "PatientID")),
        phantom=_text(dataset, "Manufacturer") == PHANTOM_MANUFACTURER,
        not_b_mode=_not_b_mode(dataset),
        opens_in_viewers=dataset.file_meta.get("TransferSyntaxUID") not in uid.MPEGTransferSyntaxes,
    )


def frame_timing(dataset: Dataset, count: int) -> timing.Timing:
    """Acquisition times come before playback rates, which may be slow motion."""
    # Each entry is the time since the frame before, so the first means nothing.
    steps_ms = numbers(dataset, "FrameTimeVector")
    if len(steps_ms) >= count:
        by_vector = timing.from_times(np.cumsum(steps_ms[:count]) / 1000)
        if by_vector[0] is not None:
            return by_vector
    if frame_time_ms := _positive(dataset, "FrameTime"):
        return timing.from_rate(1000 / frame_time_ms, count)
    rate = _positive(dataset, "CineRate") or _positive(dataset, "RecommendedDisplayFrameRate")
    return timing.from_rate(rate, count)


def spacing_mm(dataset: Dataset) -> tuple[float, float] | None:
    """From the 2D tissue regions, else Pixel Spacing. Regions that disagree leave no single spacing."""
    scales = [scale for region in _regions(dataset) if (scale := _tissue_scale_mm(region))]
    if scales:
        return scales[0] if np.allclose(scales, scales[0], rtol=1e-3, atol=0) else None
    spacing = numbers(dataset, "PixelSpacing")
    # Converters write 1\1 for "unknown"; no ultrasound picture is that coarse.
    if len(spacing) == 2 and min(spacing) > 0 and spacing != [1, 1]:
        return spacing[0], spacing[1]
    return None


def _tissue_scale_mm(region: Dataset) -> tuple[float, float] | None:
    units = {region.get("PhysicalUnitsXDirection"), region.get("PhysicalUnitsYDirection")}
    is_picture = region.get("RegionSpatialFormat") == _FORMAT_2D
    if (
        not is_picture
        or region.get("RegionDataType") not in (_TISSUE, _COLOUR_FLOW)
        or units != {_CENTIMETRES}
    ):
        return None
    deltas = numbers(region, "PhysicalDeltaY") + numbers(region, "PhysicalDeltaX")
    return (10 * abs(deltas[0]), 10 * abs(deltas[1])) if len(deltas) == 2 and all(deltas) else None


def _not_b_mode(dataset: Dataset) -> str | None:
    # Ultrasound Color Data Present is no guide: scanners set it on plain B-mode that is stored in colour.
    image_type = _values(dataset, "ImageType")
    code = str(image_type[3]).strip() if len(image_type) > 3 else ""
    bits = int(code, 16) if re.fullmatch("[0-9A-Fa-f]{4}", code) else 0
    regions = _regions(dataset)
    formats = {region.get("RegionSpatialFormat") for region in regions}
    if bits & _M_MODE_BITS or _FORMAT_M_MODE in formats:
        return "an M-mode capture"
    if bits & _SPECTRAL_BITS or _FORMAT_SPECTRAL in formats:
        return "a spectral Doppler capture"
    if bits & _COLOUR_BITS or any(region.get("RegionDataType") == _COLOUR_FLOW for region in regions):
        return "colour Doppler"
    return None


def _regions(dataset: Dataset) -> list[Dataset]:
    return list(dataset.get("SequenceOfUltrasoundRegions") or [])


def _values(dataset: Dataset, keyword: str) -> list[Any]:
    value = dataset.get(keyword)
    if value is None or value == "":
        return []
    return list(value) if isinstance(value, MultiValue | list) else [value]


def _text(dataset: Dataset, keyword: str) -> str:
    return "\\".join(map(str, _values(dataset, keyword))).strip()


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    """Empty if the tag is absent or malformed, so that the next source is tried."""
    try:
        # Scanners set to a European locale have been known to write decimal commas.
        parsed = [float(str(value).replace(",", ".")) for value in _values(dataset, keyword)]
    except ValueError, OverflowError:
        return []
    return parsed if all(map(math.isfinite, parsed)) else []


def _positive(dataset: Dataset, keyword: str) -> float | None:
    values = numbers(dataset, keyword)
    return values[0] if values and values[0] > 0 else None
