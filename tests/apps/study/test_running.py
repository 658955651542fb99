import shutil
import subprocess
import sys
from statistics import fmean, stdev

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.apps.study.running import BONE, study, write_plan
from tests.bundles.running import read_json, rows, write_rows
from ussl_monai.phantom import write_wrist_dataset

TITLE = "<b>Ours</b> & theirs"


@pytest.fixture(scope="module")
def folds(phantom, tmp_path_factory):
    """A two-fold study that was killed in its first pretraining, and then resumed by two workers."""
    folder = tmp_path_factory.mktemp("study")
    plan = write_plan(folder, shutil.copytree(phantom, folder / "data"), folds=2, title=TITLE)
    command = [sys.executable, "-c", "from ussl_monai.apps.cli import app; app()", "study", plan]
    with subprocess.Popen([*command, "--output", folder / "out"], stdout=subprocess.PIPE, text=True) as first:
        next(line for line in first.stdout if line.startswith("[3/10] pretrain"))
        first.kill()
    finished = {file: file.stat().st_mtime_ns for file in folder.glob("out/*/runs/*/run.json")}
    return folder, finished, study(plan, "--output", folder / "out", "--jobs", 2)


def test_a_killed_study_keeps_its_finished_runs(folds):
    folder, finished, printed = folds
    assert 2 <= len(finished) < 10
    assert f"{10 - len(finished)} runs to do" in printed
    assert finished == {file: file.stat().st_mtime_ns for file in finished}
    assert [cell["status"] for cell in rows(folder / "out/cells.csv")] == ["done"] * 4


def test_arms_share_their_folds_split_and_start_where_they_say(folds):
    output = folds[0] / "out"
    cells = rows(output / "cells.csv")
    for baseline, pretrained in (cells[:2], cells[2:]):
        starts = [
            read_json(output / c["train"] / "run.json")["starting_weights"] for c in (baseline, pretrained)
        ]
        assert starts == ["random", str(output / pretrained["pretrain"] / "pretrained.pt")]
        runs = baseline["train"], pretrained["train"], pretrained["pretrain"]
        assert len({(output / run / "split.csv").read_text() for run in runs}) == 1
    assert cells[1]["pretrain"] != cells[3]["pretrain"]
    logs = [log.read_text() for log in output.glob("*/logs/evaluate-*")]
    assert len(logs) == 4
    assert not any("leak cannot be caught" in log for log in logs)


def test_the_difference_and_its_interval_match_a_plain_computation(folds):
    folder, _, printed = folds
    scored = [
        [row for row in rows(folder / "out" / cell["evaluate"] / "predictions.csv") if row["probability"]]
        for cell in rows(folder / "out/cells.csv")
    ]
    patients = sorted({row["patient"] for own in scored for row in own})
    assert len(patients) == 14

    def auc(both_folds, drawn):
        wins = [
            (a > b) + (a == b) / 2
            for own in both_folds
            for clips in [
                [(r["label"], float(r["probability"])) for p in drawn for r in own if r["patient"] == p]
            ]
            for label, a in clips
            for other, b in clips
            if (label, other) == ("absent", "present")
        ]
        return fmean(wins) if wins else np.nan

    first = [(row["label"] == "absent", float(row["probability"])) for row in scored[0]]
    assert auc(scored[:1], patients) == pytest.approx(roc_auc_score(*zip(*first, strict=True)))
    (found,) = rows(folder / "out/differences.csv")
    value = auc(scored[1::2], patients) - auc(scored[::2], patients)
    assert float(found["difference"]) == pytest.approx(value)
    samples = np.random.default_rng(1).choice(patients, (1000, 14))
    draws = [auc(scored[1::2], drawn) - auc(scored[::2], drawn) for drawn in samples]
    # Ours is the percentile interval, widened because so few patients are positive.
    low, high = np.nanquantile(draws, [0.025, 0.975])
    assert float(found["low"]) <= low < high <= float(found["high"])
    assert (found["verdict"] == "no clear difference") == (float(found["low"]) <= 0 <= float(found["high"]))
    assert f"AUC {value:+z.3f} (95% interval" in printed
    assert "One seed only" in printed
    assert "Phantom results" in printed


def test_a_longer_plan_reuses_runs_and_a_changed_one_does_not(folds):
    folder = folds[0]
    dry = [folder / "plan.yaml", "--output", folder / "out", "--dry-run"]
    assert "0 runs to do, 10 done" in study(*dry, "--set", "label_fraction=1.0")
    assert "10 runs to do (2 pretrain, 4 train, 4 evaluate), 10 done" in study(*dry, "--seeds", 2)
    assert "8 runs to do (0 pretrain, 4 train, 4 evaluate), 2 done" in study(*dry, "--set", "train.epochs=2")
    clip = folder / "data" / rows(folder / "data/manifest.csv")[0]["image"]
    original = clip.read_bytes()
    clip.write_bytes(original[:-8] + bytes(byte ^ 1 for byte in original[-8:-4]) + original[-4:])
    assert "), 0 done" in study(*dry)
    clip.write_bytes(original)


def test_weights_that_saw_a_test_patient_are_refused_as_a_start(folds, tmp_path):
    folder = folds[0]
    weights = next(folder.glob("out/fold1-*/runs/*/pretrained.pt"))
    printed = study(folder / "plan.yaml", "--output", tmp_path / "out", "--set", f"init={weights}", code=1)
    assert "These weights have seen the patients" in printed


def test_the_page_opens_with_the_answer_and_its_links_work(folds, page):
    output = folds[0] / "out"
    page.goto((output / "report.html").as_uri())
    assert page.inner_text("h1") == TITLE
    assert page.inner_text("main > :first-child") in folds[2]
    links = [link.get_attribute("href") for link in page.query_selector_all("a")]
    assert sum(link.endswith("report.html") for link in links) == 4
    assert all((output / link).is_file() for link in links)


def test_a_failed_cell_spares_the_others_of_a_bone_study_with_outside_sites(wrists, tmp_path):
    manifest = write_wrist_dataset(tmp_path / "away", patients=2, sweeps_per_patient=1, seed=3)
    write_rows(manifest, [row | {"site": f"={row['patient']}"} for row in rows(manifest)])
    arms = [
        {"method": ["none", "simmim"]},
        {"method": "mae", "pretrain.learning_rate": 1e30, "pretrain.epochs": 3},
    ]
    plan = write_plan(
        tmp_path, wrists, bundle="bone_segmentation", settings=BONE, arms=arms, outside=["away"]
    )
    output = tmp_path / "out"
    assert "1 of 3 cells failed" in study(plan, "--output", output, code=1)

    baseline, simmim, mae = rows(output / "cells.csv")
    assert "stopped being a number" in mae["status"]
    found = rows(output / "differences.csv")
    assert float(found[0]["difference"]) == pytest.approx(float(simmim["dice"]) - float(baseline["dice"]))
    assert found[1]["verdict"] == ""
    sites = [float(row["baseline"]) for row in found[2::2]]
    assert rows(output / "outside.csv")[0]["Dice"] == f"{fmean(sites):.3f} [{stdev(sites):.3f}]"
    page = (output / "report.html").read_text()
    assert (page.count("Frames, masked and reconstructed"), page.count("Prediction and label")) == (1, 6)
    assert len(list(output.rglob("model.pt"))) == 2
