from pathlib import Path

import pytest
from scipy.stats import binomtest

from ussl_monai.data import PreparedClip, Record
from ussl_monai.metrics import Verdict
from ussl_monai.metrics.sliding import ClipScore, score_operating_point, summarise_clips, worst_clips


def clip(name, target, *probabilities, site=None):
    return ClipScore(Verdict(PreparedClip(Record(name, Path(), site=site)), probabilities, 0.5), target)


CLIPS = [clip("a", 1, 0.9, site="x"), clip("b", 1, 0.01, 0.3), clip("c", 0, 0.25), clip("d", 0, 0.1)]


def test_the_operating_point_is_the_highest_threshold_that_validation_supports():
    points = [(0.6, 0.9, 0.9), (0.2, 0.95, 0.8), (0.05, 1, 0.3)]
    points = [dict(zip(("threshold", "sensitivity", "specificity"), p, strict=True)) for p in points]
    point = score_operating_point(CLIPS, {"positives": 20, "negatives": 10, "operating_points": points}, 0.95)
    assert (point["threshold"], point["confusion"]) == (0.2, [[1, 1], [0, 2]])
    least = binomtest(19, 20, alternative="greater").proportion_ci().low
    assert point["validation"]["least_sensitivity"] == pytest.approx(least)
    needed = point["validation"]["positives_needed"]
    assert 0.95**needed < 0.05 < 0.95 ** (needed - 1)
    assert score_operating_point(CLIPS, {}, 0.95) is None


def test_clips_with_no_site_or_patient_are_still_counted():
    sites = summarise_clips(CLIPS)["by_site"]
    assert {site: scores["patients"] for site, scores in sites.items()} == {"(no site)": 3, "x": 1}


def test_the_worst_of_each_class_come_first():
    assert [worst_clips(CLIPS, target, 1)[0].record.image for target in (1, 0)] == ["b", "c"]
