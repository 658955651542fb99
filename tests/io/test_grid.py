"""A written mask has, for ITK, the geometry of its source."""

from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import Dataset

from ussl_monai.io import read_clip, write_mask

HIP = Path(__file__).parents[3] / "shared/data/hip"

pytestmark = pytest.mark.filterwarnings("ignore:builtin type .* has no __module__")


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


PLACED = {
    "PixelSpacing": [0.3, 0.2],
    "ImagePositionPatient": [10, 20, 30],
    "ImageOrientationPatient": [0.6, 0.8, 0, 0, 0, -1],
    "SpacingBetweenSlices": 2,
}
MEASURES = {"PixelMeasuresSequence": [item(PixelSpacing=[0.9, 0.8], SpacingBetweenSlices=6)]}
TAGS = {
    "bare": {},
    "placed": PLACED,
    "backwards": PLACED | {"SpacingBetweenSlices": -2},
    "zeros": PLACED | {"ImageOrientationPatient": [0] * 6},
    "skewed": PLACED | {"ImageOrientationPatient": [1, 0, 0, 0.6, 0.8, 0]},
    "other spacings": {"ImagerPixelSpacing": [0.5, 0.4], "NominalScannedPixelSpacing": [0.7, 0.6]},
    "groups": {
        "SharedFunctionalGroupsSequence": [
            item(**MEASURES, PlaneOrientationSequence=[item(ImageOrientationPatient=[0, 0, 1, 1, 0, 0])])
        ],
        "PerFrameFunctionalGroupsSequence": [
            item(PlanePositionSequence=[item(ImagePositionPatient=[1, 2 + 5 * i, 3])]) for i in range(10)
        ],
    },
}


@pytest.fixture
def check(tmp_path):
    import itk

    def geometry(path, reader):
        image = itk.imread(path, imageio=reader.New())
        return np.hstack(
            [itk.size(image), itk.spacing(image), itk.origin(image), np.ravel(image.GetDirection())]
        )

    def compare(source, reader="GDCMImageIO"):
        clip = read_clip(source)
        write_mask(tmp_path / "mask.nii", clip.frames > 128, clip)
        written = geometry(tmp_path / "mask.nii", itk.NiftiImageIO)
        np.testing.assert_allclose(written, geometry(source, getattr(itk, reader)), atol=1e-5)

    return compare


@pytest.mark.parametrize("tags", TAGS)
@pytest.mark.parametrize("sop_class", ["3.1", "3", "6.1", "6.2", "7", "7.2", "7.4", "1"])
def test_dicom(sop_class, tags, cases, tmp_path, check):
    dataset = pydicom.dcmread(cases / "dicom/mono2_explicit.dcm")
    dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID = f"1.2.840.10008.5.1.4.1.1.{sop_class}"
    dataset.update(TAGS[tags])
    dataset.save_as(tmp_path / "clip.dcm")
    check(tmp_path / "clip.dcm")


@pytest.mark.parametrize(
    ("name", "reader"),
    [
        ("dicom/one_frame.dcm", "GDCMImageIO"),
        ("volume/clip.nrrd", "NrrdImageIO"),
        ("mask/cropped.seg.nrrd", "NrrdImageIO"),
        ("mask/reoriented_ras.nii.gz", "NiftiImageIO"),
        ("mask/no_affine.nii.gz", "NiftiImageIO"),
    ],
)
def test_other_sources(name, reader, cases, check):
    check(cases / name, reader)


@pytest.mark.skipif(not HIP.is_dir(), reason="needs the public data beside the checkout")
def test_real_sweep(check):
    check(HIP / "images/56568.dcm")
