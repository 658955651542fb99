from dataclasses import asdict, replace

import numpy as np
import pytest

from tests.bundles.running import read_json, rows
from tests.bundles.sharing.commands import edit, ussl
from ussl_monai.engines.scorecard import Scorecard, Scores
from ussl_monai.io.atomic import write_json

NAMES = ("auc", "sensitivity", "specificity", "accuracy")


def scores(value, negatives=20, positives=10):
    values, intervals = dict.fromkeys(NAMES, value), {name: [value - 0.1, value + 0.05] for name in NAMES}
    return Scores(negatives + positives, 64, values, intervals, [negatives, positives])


CARD = Scorecard("lung_sliding", "absent lung sliding", "a" * 64, False, False, "all", "zq", scores(0.9), {})


@pytest.fixture
def summarise(tmp_path):
    def summarise(stem, *options, fails=False, **changes):
        write_json(tmp_path / stem / "scorecard.json", asdict(replace(CARD, **changes)))
        said = ussl("summary", tmp_path / stem, "--output", tmp_path / f"{stem}.json", *options, fails=fails)
        return said if fails else tmp_path / f"{stem}.json"

    return summarise


def test_a_scorecard_counts_the_patients_of_each_class(trained):
    folder = next(trained.glob("runs/evaluate-*"))
    card, scored = Scorecard.read(folder / "scorecard.json"), rows(folder / "predictions.csv")
    patients = [{row["patient"] for row in scored if row["target"] == t and row["probability"]} for t in "01"]
    assert card.overall.class_patients == [len(own) for own in patients]
    assert card.by_site.keys() == read_json(folder / "metrics.json")["by_site"].keys()


def test_sites_merge_into_a_mean_and_deviation(summarise, tmp_path):
    values = [0.9, 0.7, 0.84]
    files = [summarise(f"s{n}", "--name", f"=Site {n}", overall=scores(v)) for n, v in enumerate(values)]
    files.append(summarise("rare", overall=scores(0.6, positives=2)))
    said = ussl("merge", *files, "--output", tmp_path / "table.csv")
    first, *_, rare, mean = rows(tmp_path / "table.csv")
    assert (first["site"], first["auc"]) == ("'=Site 0", "0.900 (0.800 to 0.950)")
    assert (rare["patients"], rare["auc"], rare["specificity"]) == (
        "withheld",
        "n/a",
        "0.600 (0.500 to 0.650)",
    )
    assert mean["auc"] == f"{np.mean(values):.3f} [{np.std(values, ddof=1):.3f}] (3 of 4 sites)"
    assert mean["specificity"] == f"{np.mean([*values, 0.6]):.3f} [{np.std([*values, 0.6], ddof=1):.3f}]"
    assert mean["auc"] in said
    assert "already exists" in ussl("merge", *files, "--output", tmp_path / "table.csv", fails=True)


def test_site_names_and_tiny_groups_stay_behind(summarise):
    by_site = {"zq north": scores(0.8), "zq south": scores(0.7), "zq clinic": scores(0.5, 2, 1)}
    whole, parted = summarise("whole", by_site=by_site), summarise("parted", "--by-site", by_site=by_site)
    assert [own["values"]["auc"] for own in read_json(whole)["cohorts"]] == [0.9]
    assert [own["values"]["auc"] for own in read_json(parted)["cohorts"]] == [0.7, 0.8]
    assert "zq" not in whole.read_text() + parted.read_text()
    assert read_json(whole)["cohorts"][0]["class_patients"] is None
    assert "fewer than 5" in summarise("tiny", overall=scores(0.5, 2, 2), fails=True)
    assert "fewer than 31" in summarise("strict", "--min-patients", 31, fails=True)
    assert "--split all" in summarise("inside", split="test", fails=True)


def test_merging_refuses_other_models_tasks_repeats_and_damage(summarise, tmp_path):
    first = summarise("first", "--name", "B")
    others = {
        "another model": summarise("model", model="b" * 64),
        "another task": summarise("task", task="b_lines = yes"),
        "another kind of data": summarise("phantoms", simulated=True),
        "the same site's": summarise("again", "--name", "B", overall=scores(0.8)),
        "not a summary": tmp_path / "first/scorecard.json",
        "not numbers from 0 to 1": summarise("percent", overall=scores(90)),
        "newer ussl_monai": summarise("newer"),
    }
    edit(others["newer ussl_monai"], format_version=2)
    for fault, other in others.items():
        assert fault in ussl("merge", first, other, "--output", tmp_path / "table.csv", fails=True)
    assert not (tmp_path / "table.csv").exists()
