import threading
from pathlib import Path

import pytest

from ussl_monai.io import read_clip
from ussl_monai.io.memory import grey_bytes
from ussl_monai.io.threads import MAX_BYTES, cores_are_free, map_ahead

CASES = Path(__file__).with_name("cases")


def test_the_cores_are_free_for_an_item_that_is_alone():
    started = threading.Event()

    def items(count):
        yield from range(count)
        started.set()

    def ask(item):
        assert started.wait(10)
        return cores_are_free()

    assert list(map_ahead(ask, items(1))) == [True]
    started.clear()
    assert list(map_ahead(ask, items(2), threads=1)) == [False, True]
    assert cores_are_free()


def test_clips_in_memory_stay_within_the_budget_and_a_larger_one_is_alone():
    sizes = dict(enumerate(share * MAX_BYTES for share in [0.3, 0.3, 0.3, 0.3, 2, 2, 0.1, 2, 0.6, 0.6, 0.1]))
    held, done = set(), []

    def items():
        for item in sizes:
            yield item
            held.add(item)  # The generator resumes once the item has been started.
            assert len(held) == 1 or sum(map(sizes.get, held)) <= MAX_BYTES

    for item in map_ahead(lambda item: item, items(), size=sizes.get, threads=8):
        held.remove(item)
        done.append(item)
    assert done == list(sizes)


def test_small_clips_are_decoded_side_by_side():
    together = threading.Barrier(4, timeout=10)
    results = map_ahead(lambda _: together.wait(), range(4), size=lambda _: MAX_BYTES // 4, threads=4)
    assert sorted(results) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "name", ["dicom/jpeg_ybr422.dcm", "dicom/h264_mp4.dcm", "video/vp9.webm", "volume/rgb.nii.gz"]
)
def test_the_header_foretells_the_size(name):
    assert grey_bytes(CASES / name) == read_clip(CASES / name).frames.nbytes
