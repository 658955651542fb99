from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.bundles.running import read_json, rows, run, write_rows
from tests.bundles.sharing.commands import edit, members, ussl
from ussl_monai.engines.scorecard import Scorecard, Scores
from ussl_monai.io.atomic import write_json

NAMES = ("auc", "sensitivity", "specificity", "accuracy")


def scores(value, negatives=20, positives=10):
    values, intervals = dict.fromkeys(NAMES, value), {name: [value - 0.1, value + 0.05] for name in NAMES}
    return Scores(negatives + positives, 64, 3, values, intervals, [negatives, positives])


CARD = Scorecard(
    "lung_sliding", "absent lung sliding", "a" * 64, False, False, "all", ["zq"], scores(0.9), {}
)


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


def test_stills_that_are_no_phantoms_need_enough_known_patients(bone, tmp_path):
    (data := tmp_path / "ward").mkdir()
    for number, frame in enumerate(np.random.default_rng(0).integers(256, size=(6, 48, 64), dtype=np.uint8)):
        Image.fromarray(frame).save(data / f"{number}.png")
        Image.fromarray((frame > 99).astype(np.uint8)).save(data / f"{number}_mask.png")
    (data / "5.png").write_bytes(b"damaged")

    def summarise(name, patients, fails):
        table = [
            {"image": f"{n}.png", "label": f"{n}_mask.png", "patient": p} for n, p in enumerate(patients)
        ]
        write_rows(data / "manifest.csv", table)
        result = run(bone, "evaluate", dataset_dir=data, split="all", skip_unreadable=True, pictures=False)
        said = ussl("summary", result, "--output", tmp_path / f"{name}.json", fails=fails)
        assert ("withholds scores" in ussl("pack", bone, "--output", tmp_path / f"{name}.zip")) == fails
        return said, members(tmp_path / f"{name}.zip")["docs/README.md"].decode()

    withheld = "| Another data set | withheld | withheld | withheld | n/a | n/a |"
    for name, patients, fault in ("none", [""] * 6, "patient is unknown"), ("few", "aabcde", "fewer than 5"):
        said, card = summarise(name, patients, fails=True)
        assert (fault in said, withheld in card) == (True, True)
    assert "| Another data set | 5 | 5 | 1 | 0." in summarise("enough", "abcdef", fails=False)[1]
    assert read_json(tmp_path / "enough.json")["cohorts"][0]["unscored"] == 1


def test_the_committed_summary_still_merges():
    file = Path(__file__).with_name("packs") / "summary_1.json"
    row = ussl("merge", file).splitlines()[2].split()
    assert row[:2] == ["Phantoms", "3"]
    assert float(row[4]) == pytest.approx(read_json(file)["cohorts"][0]["values"]["dice"], abs=1e-3)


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
