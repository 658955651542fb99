from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch

from ussl_monai.data import LabelledDataset, PairDataset, PreparedClip, Record, Task
from ussl_monai.data.loaders import EvenBatches
from ussl_monai.io import InputError
from ussl_monai.io.threads import MAX_THREADS, map_ahead
from ussl_monai.transforms import Segment

TASK = Task("label", "absent", "present")


def clip(label=None, segments=1):
    """Six M-modes a segment, each a single pixel that holds its place in the stack."""
    stack = np.zeros(6 * segments, [("image", "u1", (1, 1)), ("line", "f4")])
    stack["image"][:, 0, 0] = stack["line"] = np.arange(len(stack))
    parts = tuple(Segment(3 * i, 3 * i + 3, first=6 * i, count=6) for i in range(segments))
    return PreparedClip(Record("a", Path(), label=label), segments=parts, stack=stack)


def ranks(dataset):
    return Counter((int(sample["label"]), int(sample["image"])) for sample in dataset)


def test_a_pair_is_any_two_distinct_mmodes_of_one_segment():
    torch.manual_seed(0)
    dataset = PairDataset([clip(segments=2)])
    samples = [dataset[1] for _ in range(500)]
    assert len(dataset) == 2
    pairs = {tuple(sample["image"].flatten().tolist()) for sample in samples}
    assert pairs == {(a, b) for a in range(6, 12) for b in range(6, 12) if a != b}
    assert all(sample["line"].tolist() == sample["image"].flatten().tolist() for sample in samples)


@pytest.mark.parametrize(("rare", "common", "target"), [("absent", "present", 1), ("present", "absent", 0)])
def test_the_minority_gives_its_four_brightest(rare, common, target):
    clips = [clip(rare), *[clip(common)] * 3]
    expected = {(target, rank): 1 for rank in range(4)} | {(1 - target, 0): 3}
    assert ranks(LabelledDataset(clips, TASK, "train", oversample=4)) == expected
    assert ranks(LabelledDataset(clips, TASK, "val")) == {(target, 0): 1, (1 - target, 0): 3}


def test_oversampling_is_skipped_where_it_would_worsen_the_balance():
    clips = [clip("absent")] * 2 + [clip("present")] * 3
    assert ranks(LabelledDataset(clips, TASK, "train", oversample=4)) == {(1, 0): 2, (0, 0): 3}


def test_views_are_drawn_among_the_brightest():
    torch.manual_seed(0)
    dataset = LabelledDataset([clip("absent"), clip("present")], TASK, "train", views=3)
    assert {int(dataset[0]["image"]) for _ in range(50)} == {0, 1, 2}


def test_a_missing_class_is_named_with_what_was_skipped():
    short = PreparedClip(Record("b", Path(), label="absent"), "skipped", "under 3 s (2.10 s)")
    with pytest.raises(InputError, match=r"(?s)val split .* labelled 'absent'.*1 skipped: under 3 s"):
        LabelledDataset([clip("present"), short], TASK, "val")


@pytest.mark.parametrize(
    ("samples", "size", "sizes"),
    [(256, 128, [128, 128]), (129, 128, [65, 64]), (5, 128, [5]), (5, 2, [3, 2])],
)
def test_an_epoch_has_every_sample_once_and_no_stub_of_a_batch(samples, size, sizes):
    batches = list(EvenBatches(samples, size))
    assert [len(batch) for batch in batches] == sizes
    assert sorted(index for batch in batches for index in batch) == list(range(samples))


def test_reading_ahead_is_bounded_and_keeps_the_order():
    started = []
    for index, result in enumerate(map_ahead(lambda item: started.append(item) or item, range(200))):
        assert result == index
        assert len(started) <= index + 2 * MAX_THREADS + 1


def test_samples_come_through_a_spawned_worker_as_on_a_gpu():
    dataset = PairDataset([clip(segments=4)])
    loader = torch.utils.data.DataLoader(
        dataset, batch_sampler=EvenBatches(4, 4), num_workers=1, multiprocessing_context="spawn"
    )
    (batch,) = loader
    assert sorted((batch["image"][:, 0].flatten() // 6).tolist()) == [0, 1, 2, 3]
