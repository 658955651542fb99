import io
import tracemalloc

import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from ussl_monai.io import PHANTOM_MANUFACTURER, Header, InputError, read_clip, read_header

COLOUR = {"SamplesPerPixel": 3, "PlanarConfiguration": 0, "PhotometricInterpretation": "RGB"}
DEEP = {"BitsAllocated": 16, "BitsStored": 12, "HighBit": 11}


@pytest.fixture
def write(cases, tmp_path):
    """Save the plain grey cine with other tags, and with other pixels: an array or compressed frames."""

    def save(pixels=None, syntax=uid.ExplicitVRLittleEndian, **tags):
        dataset = pydicom.dcmread(cases / "dicom/mono2_explicit.dcm")
        dataset.update(tags)
        if isinstance(pixels, list):
            dataset.PixelData = encapsulate([bytes(frame) for frame in pixels])
        elif pixels is not None:
            dataset.PixelData = pixels.tobytes()
            dataset["PixelData"].VR = "OW"
        if syntax == uid.RLELossless:
            dataset.compress(syntax, encoding_plugin="pydicom")
        dataset.file_meta.TransferSyntaxUID = syntax
        pydicom.dcmwrite(tmp_path / "clip.dcm", dataset)
        return tmp_path / "clip.dcm"

    return save


@pytest.fixture(scope="module")
def tinted(truth):
    """RGB frames, the same as YBR, and their luma, which is far from any one of R, G and B."""
    rgb = np.stack([truth, truth // 2, 255 - truth], axis=-1)
    ybr = np.stack([np.asarray(Image.fromarray(frame).convert("YCbCr")) for frame in rgb])
    return rgb, ybr, rgb @ [0.299, 0.587, 0.114]


def region(spatial_format, data_type):
    item = Dataset()
    item.RegionSpatialFormat, item.RegionDataType = spatial_format, data_type
    return item


@pytest.mark.parametrize("planar", [0, 1])
@pytest.mark.parametrize("photometric", ["RGB", "YBR_FULL", "YBR_FULL_422"])
def test_full_size_colour(write, tinted, error, photometric, planar):
    rgb, ybr, luma = tinted
    pixels = rgb if photometric == "RGB" else ybr
    tags = COLOUR | {"PhotometricInterpretation": photometric, "PlanarConfiguration": planar}
    assert error(read_clip(write(np.moveaxis(pixels, 3, 1) if planar else pixels, **tags)).frames, luma) < 1


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (uid.JPEGLosslessSV1, lambda frame: imagecodecs.jpeg_encode(frame, lossless=True)),
        (uid.JPEG2000Lossless, lambda frame: imagecodecs.jpeg2k_encode(frame, codecformat="j2k", mct=False)),
        (uid.JPEG2000Lossless, lambda frame: imagecodecs.jpeg2k_encode(frame, codecformat="jp2", mct=False)),
    ],
)
@pytest.mark.parametrize("photometric", ["RGB", "YBR_FULL"])
def test_lossless_colour_follows_the_header(write, tinted, error, syntax, encode, photometric):
    rgb, ybr, luma = tinted
    frames = [encode(frame) for frame in (rgb if photometric == "RGB" else ybr)]
    path = write(frames, syntax, **COLOUR | {"PhotometricInterpretation": photometric})
    assert error(read_clip(path).frames, luma) < 1


@pytest.mark.parametrize("photometric", ["RGB", "YBR_FULL_422"])
@pytest.mark.parametrize("options", [{"keep_rgb": True}, {"subsampling": 0}, {"progressive": True}])
def test_jpeg_colour_follows_the_stream(write, tinted, error, options, photometric):
    rgb, _, luma = tinted
    streams = [io.BytesIO() for _ in rgb]
    for frame, stream in zip(rgb, streams, strict=True):
        Image.fromarray(frame).save(stream, "JPEG", quality=95, **options)
    tags = COLOUR | {"PhotometricInterpretation": photometric}
    path = write([stream.getvalue() for stream in streams], uid.JPEGBaseline8Bit, **tags)
    assert error(read_clip(path).frames, luma) < 3


def test_jpeg_size_and_count_follow_the_stream(write, truth, error):
    frames = [imagecodecs.jpeg_encode(frame, level=95) for frame in truth]
    clip = read_clip(write(frames, uid.JPEGBaseline8Bit, Rows=80, Columns=48, NumberOfFrames=1))
    assert error(clip.frames) < 3
    assert len(clip.times_s) == 10


def test_one_short_jpeg_frame_is_refused(write, truth):
    frames = [imagecodecs.jpeg_encode(frame) for frame in truth]
    frames[4] = frames[4][:-200]
    with pytest.raises(InputError, match="a frame is cut short"):
        read_clip(write(frames, uid.JPEGBaseline8Bit))


def test_deep_pixels(write, truth, error):
    deep = np.rint(truth * (4095 / 255)).astype(np.uint16)
    assert error(read_clip(write(deep, uid.RLELossless, **DEEP)).frames) == 0
    assert error(read_clip(write(deep | 0x8000, **DEEP)).frames) == 0  # An overlay in an unused bit
    assert error(read_clip(write(deep.astype(np.int16) - 2048, **DEEP, PixelRepresentation=1)).frames) == 0
    inverted = write(4095 - deep, **DEEP, PhotometricInterpretation="MONOCHROME1")
    assert error(read_clip(inverted).frames) == 0


@pytest.mark.parametrize("bits", [8, 16])
def test_big_endian(write, truth, error, bits):
    words = truth.view("<u2") if bits == 8 else truth.astype(np.uint16) * 256 + 128
    path = write(words.astype(">u2"), uid.ExplicitVRBigEndian, BitsAllocated=bits, BitsStored=bits)
    assert error(read_clip(path).frames) == 0


@pytest.mark.parametrize(("bits", "dtype"), [(8, "u1"), (16, "<u2")])
def test_palette_of_8_bit_colours(write, truth, error, bits, dtype):
    tags = {"PhotometricInterpretation": "PALETTE COLOR"}
    for colour in ("Red", "Green", "Blue"):
        tags[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, bits]
        tags[f"{colour}PaletteColorLookupTableData"] = np.arange(256)[::-1].astype(dtype).tobytes()
    assert error(read_clip(write(255 - truth, uid.ImplicitVRLittleEndian, **tags)).frames) == 0


@pytest.mark.parametrize(
    ("tags", "fps"),
    [
        ({"FrameTimeVector": [0] + [20] * 9}, 50),
        ({"FrameTimeVector": [20] * 10}, 50),
        ({"FrameTimeVector": [0] * 10}, 25),
        ({"FrameTimeVector": [0, 20]}, 25),
        ({"FrameTime": None, "CineRate": 30, "RecommendedDisplayFrameRate": 15}, 30),
        ({"FrameTime": -1, "CineRate": 0, "RecommendedDisplayFrameRate": 15}, 15),
    ],
)
def test_timing_takes_the_first_sound_source(write, tags, fps):
    assert read_clip(write(**tags)).fps == fps


def test_placeholder_spacing_is_unknown(write):
    assert read_clip(write(SequenceOfUltrasoundRegions=[], PixelSpacing=[1, 1])).spacing_mm is None


@pytest.mark.parametrize(
    "tags",
    [{"Rows": 9000}, {"NumberOfFrames": 60_000}, {"Rows": 4000, "Columns": 4000, "NumberOfFrames": 600}],
)
def test_limits_apply_to_the_header(write, tags):
    with pytest.raises(InputError, match="past the limit"):
        read_clip(write(**tags))


def test_limits_apply_to_the_stream(write):
    frames = [imagecodecs.jpeg_encode(np.zeros((8, 9000), np.uint8))] * 10
    with pytest.raises(InputError, match="past the limit"):
        read_clip(write(frames, uid.JPEGBaseline8Bit))


def test_colour_cine_needs_little_more_memory_than_its_grey_frames(write):
    path = write(np.zeros((100, 200, 200, 3), np.uint8), **COLOUR, NumberOfFrames=100, Rows=200, Columns=200)
    read_clip(path)  # Imports
    tracemalloc.start()
    clip = read_clip(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * clip.frames.nbytes


def test_header(write):
    assert read_header(write(PatientID=" 007 ", Manufacturer=PHANTOM_MANUFACTURER)) == Header("007", True)
    assert read_header(write(PatientID="", Manufacturer="Acme")) == Header()


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({"SequenceOfUltrasoundRegions": [region(1, 1), region(1, 2)]}, "colour Doppler"),
        ({"SequenceOfUltrasoundRegions": [region(1, 1), region(2, 1)]}, "an M-mode capture"),
        ({"SequenceOfUltrasoundRegions": [region(1, 2), region(3, 3)]}, "a spectral Doppler capture"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "", "0003"]}, "an M-mode capture"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "", "0101"]}, "colour Doppler"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "CHEST", "0001"], "UltrasoundColorDataPresent": 1}, None),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "CHEST", "2D"]}, None),
        (
            {"SequenceOfUltrasoundRegions": [region(1, 1), region(4, 10), region(5, 14)]},
            None,
        ),  # ECG, colour bar
    ],
)
def test_other_modes_are_named(write, tags, reason):
    assert read_header(write(**tags)).not_b_mode == reason


def test_a_placeholder_is_no_patient(write):
    for placeholder in ("--", ".", "Anonymous", "ANONYMIZED", "N/A", "No ID", "unknown", "XXXX"):
        assert read_header(write(PatientID=placeholder)).patient is None
    for real in ("0", "anon17", "X", "NA-4"):
        assert read_header(write(PatientID=real)).patient == real


def test_large_frames_keep_their_order_and_their_faults_among_threads(write):
    frames = np.broadcast_to(np.arange(40, dtype=np.uint8)[:, None, None] * 6, (40, 480, 640))
    streams = [imagecodecs.jpeg_encode(frame.copy(), level=100) for frame in frames]
    tags = {"Rows": 480, "Columns": 640, "NumberOfFrames": 40}
    assert np.array_equal(read_clip(write(streams, uid.JPEGBaseline8Bit, **tags)).frames, frames)
    streams[25] = streams[25][:-100]
    with pytest.raises(InputError, match="a frame is cut short"):
        read_clip(write(streams, uid.JPEGBaseline8Bit, **tags))
