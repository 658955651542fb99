"""A simulated clip becomes an Ultrasound Multi-frame Image, as a scanner would export it."""

import hashlib
from pathlib import Path

import cv2
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.tag import Tag
from pydicom.uid import UID, JPEGBaseline8Bit, UltrasoundMultiFrameImageStorage, generate_uid

from ussl_monai.io import PHANTOM_MANUFACTURER, Clip

# The standard wants these present, and allows them to be empty.
_EMPTY = (
    "AccessionNumber",
    "InstanceNumber",
    "Laterality",
    "PatientBirthDate",
    "PatientName",
    "PatientOrientation",
    "PatientSex",
    "ReferringPhysicianName",
    "SeriesNumber",
    "StudyDate",
    "StudyID",
    "StudyTime",
)


def write_dicom(
    path: Path, clip: Clip, *, region: tuple[int, int, int, int], patient: str, site: str, quality: int
) -> None:
    """Write baseline JPEG frames. The same arguments give the same bytes.

    Args:
        region: (x0, y0, x1, y1) of the tissue, inclusive.
        quality: JPEG quality, 1 to 100.
    """
    if clip.fps is None or clip.spacing_mm is None:
        raise ValueError(f"{path}: a phantom clip needs a frame rate and a pixel spacing.")
    jpegs = [cv2.imencode(".jpg", f, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes() for f in clip.frames]
    pixels = encapsulate(jpegs)

    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = JPEGBaseline8Bit
    for keyword in _EMPTY:
        setattr(dataset, keyword, None)
    dataset.SOPClassUID = UltrasoundMultiFrameImageStorage
    dataset.SOPInstanceUID = _uid(patient, hashlib.sha256(pixels).hexdigest())
    dataset.StudyInstanceUID = _uid(patient, "study")
    dataset.SeriesInstanceUID = _uid(patient, "series")
    dataset.Modality = "US"
    dataset.ImageType = ["ORIGINAL", "PRIMARY"]
    dataset.Manufacturer = PHANTOM_MANUFACTURER
    dataset.InstitutionName = site
    dataset.PatientID = patient

    dataset.NumberOfFrames, dataset.Rows, dataset.Columns = clip.frames.shape
    dataset.FrameIncrementPointer = Tag("FrameTime")
    dataset.FrameTime = f"{1000 / clip.fps:.6f}"
    dataset.SequenceOfUltrasoundRegions = [_tissue_region(region, clip.spacing_mm)]
    dataset.SamplesPerPixel = 1
    dataset.PhotometricInterpretation = "MONOCHROME2"
    dataset.BitsAllocated = dataset.BitsStored = 8
    dataset.HighBit = 7
    dataset.PixelRepresentation = 0
    dataset.LossyImageCompression = "01"
    dataset.LossyImageCompressionMethod = "ISO_10918_1"
    dataset.add_new("PixelData", "OB", pixels)
    dataset.save_as(path, enforce_file_format=True)


def _uid(*parts: str) -> UID:
    return generate_uid(entropy_srcs=[PHANTOM_MANUFACTURER, *parts])


def _tissue_region(region: tuple[int, int, int, int], spacing_mm: tuple[float, float]) -> Dataset:
    item = Dataset()
    item.RegionSpatialFormat = 1  # 2D
    item.RegionDataType = 1  # tissue
    item.RegionFlags = 0
    item.RegionLocationMinX0, item.RegionLocationMinY0 = region[:2]
    item.RegionLocationMaxX1, item.RegionLocationMaxY1 = region[2:]
    item.PhysicalUnitsXDirection = item.PhysicalUnitsYDirection = 3  # cm
    item.PhysicalDeltaY, item.PhysicalDeltaX = (mm / 10 for mm in spacing_mm)
    return item
