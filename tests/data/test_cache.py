import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from monai.bundle import ConfigParser
from monai.transforms import Compose, Flipd, Lambdad, RandFlipd

from ussl_monai.data import Cache, PreparedClip, identify, list_inputs
from ussl_monai.data.describe import cache_key
from ussl_monai.io import InputError, usable
from ussl_monai.transforms import ExtractMModesd, LoadClipd


def preprocessing(*more, **settings):
    return Compose([LoadClipd(), ExtractMModesd(**{"size": (32, 32)} | settings), *more])


@pytest.fixture
def data(phantom, tmp_path):
    (tmp_path / "data").mkdir()
    for name, source in zip("ab", sorted(phantom.rglob("*.dcm")), strict=False):
        shutil.copy(source, tmp_path / "data" / name)
    return tmp_path / "data"


def prepare(data, transform=None, **settings):
    cache_dir = data.parent / "cache"
    cache = Cache(cache_dir, transform or preprocessing(), PreparedClip, **settings)
    return cache.prepare(identify(list_inputs(data), cache_dir))


def brightest(clip):
    return clip.read([0])["image"]


def test_a_clip_is_decoded_once_under_any_name_and_stays_on_disk(data, monkeypatch):
    first = prepare(data)
    (data / "b").rename(data / "c")
    monkeypatch.setattr(usable, "read_clip", lambda path: pytest.fail("decoded again"))
    assert [clip.stack for clip in prepare(data)] == [clip.stack for clip in first]
    assert all(clip.stack.is_file() and not clip.sources for clip in first)


def test_a_changed_file_is_read_again_even_with_its_old_date(data):
    _, b = prepare(data)
    status = (data / "a").stat()
    shutil.copy(data / "b", data / "a")
    os.utime(data / "a", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert np.array_equal(brightest(prepare(data)[0]), brightest(b))


def test_the_cache_holds_what_the_transforms_give(data):
    plain = brightest(prepare(data)[0])
    flipped = brightest(prepare(data, preprocessing(Flipd("image", spatial_axis=1)))[0])
    assert np.array_equal(flipped, plain[..., ::-1])


def test_the_manifests_hints_are_part_of_the_key(data):
    cache = Cache(data.parent / "cache", preprocessing(), PreparedClip)
    case = identify(list_inputs(data), data.parent / "cache")[0]
    plain, bounded, hurried = cache.prepare([case, replace(case, pleura_x=(80, 84)), replace(case, fps=500)])
    assert (plain.usable[0].count > 2, bounded.usable[0].count) == (True, 2)
    assert (hurried.status, hurried.reason[:9]) == ("skipped", "under 3 s")


def configured_lambda(gain):
    step = {"_target_": "Lambdad", "keys": "image", "func": "$lambda x: x * @gain"}
    return ConfigParser({"gain": gain, "step": step}).get_parsed_content("step")


def test_every_change_of_the_transforms_changes_the_key():
    variants = [
        preprocessing(),
        preprocessing(segment_s=2),
        preprocessing(size=(32, 48)),
        preprocessing(keep=0.4),
        preprocessing(locator=lambda frames, beam: None),
        preprocessing(Lambdad("image", lambda x: x + 1)),
        preprocessing(Lambdad("image", lambda x: x + 2)),
        preprocessing(Lambdad("image", np.sqrt)),
        preprocessing(Lambdad("image", np.log1p)),
        preprocessing(configured_lambda(2)),
        preprocessing(configured_lambda(3)),
    ]
    assert len(set(map(cache_key, variants))) == len(variants)
    with pytest.raises(InputError, match="RandFlipd is random"):
        cache_key(preprocessing(RandFlipd("image")))


def test_another_process_finds_the_same_key():
    code = "from tests.data.test_cache import *; print(cache_key(preprocessing(configured_lambda(2))))"
    other = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert other.stdout.strip() == cache_key(preprocessing(configured_lambda(2)))


def test_an_unreadable_file_stops_the_run_unless_skipped(data):
    (data / "cut.dcm").write_bytes((data / "a").read_bytes()[:5000])
    with pytest.raises(InputError, match=r"--skip_unreadable true.\n  cut.dcm"):
        prepare(data)
    assert [clip.status for clip in prepare(data, skip_unreadable=True)] == ["ok", "ok", "unreadable"]
