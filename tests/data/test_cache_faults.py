"""The cache after changed files, killed and concurrent runs, and power cuts."""

import itertools
import multiprocessing
import os
import signal

import numpy as np
import pytest
from monai.transforms import Compose
from PIL import Image

from ussl_monai.data import Cache, PreparedSweep, identify, list_inputs
from ussl_monai.transforms import FitFramesd, FitLabeld, LoadClipd, LoadMaskd, SelectFramesd

FORK = multiprocessing.get_context("fork")
NAMES = range(12)


def save(file, value):
    """BMP, so that the size is the same whatever the value. The old date is put back."""
    status = file.stat() if file.exists() else None
    Image.new("L", (16, 16), value).save(file)
    if status:
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert file.stat().st_size == status.st_size


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "data").mkdir()
    for name in NAMES:
        save(folder / f"{name}.bmp", name)
        save(folder / f"{name}_mask.bmp", 1)
    (folder / "manifest.csv").write_text("image,label\n" + "".join(f"{n}.bmp,{n}_mask.bmp\n" for n in NAMES))
    return folder


def open_cache(data, labels=None):
    steps = [LoadClipd(), LoadMaskd(labels=labels), SelectFramesd(), FitFramesd(size=(16, 16)), FitLabeld()]
    cache = Cache(data.parent / "cache", Compose(steps), PreparedSweep, skip_unreadable=True)
    return cache, identify(list_inputs(data, masks=True), data.parent / "cache")


def served(data, field="image", labels=None):
    cache, cases = open_cache(data, labels)
    return [sweep.read([0])[field].mean() for sweep in cache.prepare(cases)]


def check(data):
    assert served(data) == list(NAMES)


def test_a_changed_clip_mask_or_setting_is_never_served_stale(data):
    assert served(data, "label")[:2] == [255, 255]
    save(data / "0.bmp", 99)
    save(data / "1_mask.bmp", 0)
    assert (served(data)[0], served(data, "label")[:2]) == (99, [255, 0])
    assert served(data, "label", labels=[[2]])[:2] == [0, 0]


def test_a_file_that_changes_during_a_run_is_not_filed_as_its_old_self(data):
    cache, cases = open_cache(data)
    save(data / "0.bmp", 99)
    assert "changed during this run" in cache.prepare(cases)[0].reason
    save(data / "0.bmp", 0)
    check(data)


def killed_while_writing(data):
    real, calls = np.save, itertools.count()

    def save_half(file, array):
        if next(calls) < 3:
            return real(file, array)
        os.write(file.fileno(), b"\x93NUMPY")
        return os.kill(os.getpid(), signal.SIGKILL)

    np.save = save_half
    served(data)


def test_a_killed_run_does_no_harm_and_its_leftovers_go(data):
    (process := FORK.Process(target=killed_while_writing, args=[data])).start()
    process.join(60)
    assert process.exitcode == -signal.SIGKILL
    check(data)
    leftovers = list(data.parent.glob("cache/frames/*/.*"))
    assert leftovers
    for file in leftovers:
        os.utime(file, (0, 0))
    check(data)
    assert not any(file.exists() for file in leftovers)


def test_concurrent_runs_share_it(data):
    start = FORK.Barrier(3)
    processes = [FORK.Process(target=lambda: (start.wait(), check(data))) for _ in range(3)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(60)
    assert [process.exitcode for process in processes] == [0, 0, 0]
    assert len(list(data.parent.glob("cache/frames/*/*"))) == 2 * len(NAMES)


@pytest.mark.parametrize("pattern", ["files/*.json", "frames/*/*.json", "frames/*/*.npy"])
@pytest.mark.parametrize("share", [0, 0.7])
def test_entries_cut_short_are_made_again(data, pattern, share):
    check(data)
    files = list((data.parent / "cache").glob(pattern))
    assert len(files) == len(NAMES)
    for file in files:
        os.truncate(file, int(share * file.stat().st_size))
    check(data)
