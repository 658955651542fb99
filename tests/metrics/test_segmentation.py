from pathlib import Path

import pytest

from ussl_monai.data import Record
from ussl_monai.metrics.overlap import Overlap
from ussl_monai.metrics.segmentation import FrameScore, summarise


def frame(patient, predicted, true, shared, distance=None, calibrated=True):
    overlap = Overlap(predicted, true, shared, distance, distance)
    return FrameScore(Record("a", Path(), patient=patient), 0, (overlap,), calibrated)


def test_empty_frames_patients_and_units_are_kept_apart():
    scores = [
        frame("a", 10, 10, 10, 0.5),
        frame("a", 10, 10, 5, 1.5),
        frame("a", 3, 0, 0),
        frame("b", 10, 10, 9, 7, calibrated=False),
        frame("b", 0, 0, 0),
        frame("c", 0, 10, 0),
    ]
    summary = summarise(scores, ["bone"])
    assert summary["dice"] == pytest.approx((1 + 0.5 + 0 + 0.9 + 0) / 5)
    assert summary["by_image"]["images"] == 5
    assert summary["by_patient"]["dice"] == pytest.approx((0.5 + 0.9 + 0) / 3)
    assert (summary["empty_images"], summary["missed_images"]) == ({"images": 2, "false_positives": 1}, 1)
    assert (summary["surface_distance_mm"]["mean"], summary["surface_distance_px"]["mean"]) == (1, 7)
