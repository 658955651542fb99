"""Both bundles' reports and the blinded review, from real runs."""

import shutil
from statistics import fmean

import pytest
import torch
from sklearn.metrics import confusion_matrix, roc_auc_score
from typer.testing import CliRunner

from tests.bundles.running import TINY_BONE, read_json, rows, run, weights, write_rows
from tests.reports.browsing import HOSTILE, read_page
from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.apps.cli import app
from ussl_monai.apps.review import write_review

TINY_LUNG = {"init": "random", "recipe": "fast", "mmode_size": [32, 32], "epochs": 1, "batch_size": 8}


@pytest.fixture(scope="module")
def lungs(phantom, hostile, tmp_path_factory):
    """The data, and two bundles whose test patients overlap only in part."""
    data, folder = hostile(phantom), tmp_path_factory.mktemp("lungs")
    manifest, bundles = rows(data / "manifest.csv"), []
    patients = sorted({row["patient"] for row in manifest if row["label"]})
    absent = {row["patient"] for row in manifest if row["label"] == "absent"}
    ordered = [p for p in patients if p in absent], [p for p in patients if p not in absent]
    for name, deal in (("alpha", "val train test test"), ("omega", "val test train test")):
        splits = {p: s for own in ordered for p, s in zip(own, deal.split(), strict=False)}
        sheet = [row | {"split": splits.get(row["patient"], "train")} for row in manifest]
        bundles.append(copy_bundle("lung_sliding", folder / name))
        sheet = write_rows(folder / f"{name}.csv", sheet)
        run(bundles[-1], "train", dataset_dir=data, manifest=sheet, cache_dir=folder / "cache", **TINY_LUNG)
    return data, *bundles


def test_the_lung_report_shows_what_its_predictions_give(lungs, page):
    data, bundle, _ = lungs
    result = run(bundle, "evaluate", dataset_dir=data, split="all")
    metrics, text = read_json(result / "metrics.json"), read_page(page, result / "report.html")
    scored = [row for row in rows(result / "predictions.csv") if row["status"] == "ok"]
    assert len(metrics["by_site"]) == 2
    for site, scores in [("", metrics), *metrics["by_site"].items()]:
        own = [row for row in scored if row["site"].endswith(site)]
        targets, calls = [int(r["target"]) for r in own], [r["prediction"] != "present" for r in own]
        assert scores["confusion"] == confusion_matrix(targets, calls, labels=[0, 1]).tolist()
        assert scores["patients"] == len({row["patient"] for row in own})
        assert site in text
        assert "{:.3f} to {:.3f}".format(*scores["intervals"]["accuracy"]) in text
    probabilities = [float(row["probability"]) for row in scored]
    assert f"AUC\n{roc_auc_score([row['target'] for row in scored], probabilities):.3f}" in text
    for said in ("Phantom result", "too few positive clips to promise 95%", "no label", "trained or chosen"):
        assert said in text
    assert page.locator(".case img").count() == 2 * page.locator(".case").count() > 0


def test_the_operating_point_gives_on_validation_what_the_model_recorded(lungs, page):
    data, bundle, _ = lungs
    result = run(bundle, "evaluate", dataset_dir=data, split="val", sensitivity=1, batch_size=1)
    point = read_json(result / "metrics.json")["operating_point"]
    recorded = read_json(bundle / "models/model.json")["validation"]["operating_points"][-1]
    assert (point["threshold"], point["sensitivity"]) == (recorded["threshold"], 1)
    assert "scores are optimistic" in read_page(page, result / "report.html")


def test_one_clip_with_no_site_and_no_pictures_gets_a_report(lungs, page, tmp_path):
    data, bundle, _ = lungs
    row = next(row for row in rows(bundle.with_suffix(".csv")) if row["split"] == "test")
    sheet = write_rows(tmp_path / "one.csv", [{name: row[name] for name in ("image", "label")}])
    result = run(bundle, "evaluate", dataset_dir=data, manifest=sheet, pictures="false")
    metrics, text = read_json(result / "metrics.json"), read_page(page, result / "report.html")
    assert (metrics["auc"], metrics["intervals"]["auc"], metrics["by_site"]) == (None, None, {})
    assert "of 1 patient," in text
    assert row["image"] in text
    assert "image/jpeg" not in (result / "report.html").read_text(encoding="utf-8")


def test_the_bone_report_shows_each_files_worst_frame(wrists, hostile, page, tmp_path):
    data, bundle = hostile(wrists), copy_bundle("bone_segmentation", tmp_path / "bone")
    run(bundle, "train", dataset_dir=data, **TINY_BONE)
    result = run(bundle, "evaluate", dataset_dir=data)
    metrics, text = read_json(result / "metrics.json"), read_page(page, result / "report.html")
    frames = [row for row in rows(result / "frames.csv") if row["dice"]]
    for site, scores in metrics["by_site"].items():
        assert scores["dice"] == pytest.approx(
            fmean(float(r["dice"]) for r in frames if r["site"][1:] == site)
        )
    assert HOSTILE in text
    assert "{:.3f} to {:.3f}".format(*metrics["intervals"]["dice"]) in text
    images = {row["image"] for row in frames}
    lowest = sorted(min(float(row["dice"]) for row in frames if row["image"] == image) for image in images)
    assert page.locator(".case b").all_inner_texts() == [f"Dice {dice:.3f}" for dice in lowest]
    assert page.locator(".case img").count() == len(images)


def review(first, second, data, output, *options):
    arguments = ["review", first, second, "--dataset-dir", data, "--output", output, *options]
    return CliRunner().invoke(app, list(map(str, arguments)))


def download(page):
    with page.expect_download() as started:
        page.click("#download")
    return rows(started.value.path())


def test_a_review_is_blind_until_rated_and_fixed_after(lungs, page, tmp_path):
    (data, *bundles), file = lungs, tmp_path / "review.html"
    result = review(*bundles, data, file, "--cases", 4)
    assert result.exit_code == 0, result.output
    assert HOSTILE in read_page(page, file)
    assert not any(bundle.name in page.content() for bundle in bundles)

    ratings = [3, 0, 2, 2, 1, 3, 0, 1]
    for index, rating in enumerate(ratings):
        assert page.is_disabled("#unblind")
        page.locator("fieldset").nth(index).get_by_label(str(rating), exact=True).check()
    page.reload()
    blinded = download(page)
    assert [int(row["rating"]) for row in blinded] == ratings
    assert "model" not in blinded[0]

    other_tab = page.context.new_page()
    other_tab.goto(file.as_uri())
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#unblind")
    other_tab.wait_for_selector("#result")
    assert review(*bundles, data, file, "--cases", 4).exit_code == 0
    page.reload()
    assert page.locator("input:enabled").count() == other_tab.locator("input:enabled").count() == 0

    unblinded = download(page)
    assert [row["model"] for row in unblinded[::2]].count(str(bundles[0])) == 2
    for bundle in bundles:
        own = [row for row in unblinded if row["model"] == str(bundle)]
        assert f"{bundle}\t{fmean(int(row['rating']) for row in own):.2f}" in page.inner_text("#result")
        # The key is right if each map's probability is what its model gives that segment in its test split.
        segments = rows(run(bundle, "evaluate", dataset_dir=data, pictures=False) / "segments.csv")
        expected = {(s["image"], float(s["start_s"])): float(s["probability"]) for s in segments}
        for row in own:
            assert float(row["probability"]) == pytest.approx(
                expected[row["image"], float(row["start_s"])], abs=1e-6
            )


def test_a_review_takes_only_clips_that_neither_model_has_met(lungs, tmp_path):
    data, *bundles = lungs
    tests = [{r["image"] for r in rows(b.with_suffix(".csv")) if r["split"] == "test"} for b in bundles]
    count = write_review(*bundles, data, tmp_path / "review.html", cases=99)
    assert count == len(tests[0] & tests[1]) < len(tests[0])


def test_a_review_refuses_what_would_spoil_it(lungs, tmp_path):
    (data, first, second), file = lungs, tmp_path / "review.html"
    loose = shutil.copytree(second / "models", tmp_path / "loose") / "model.pt"
    # Changed, as a copy would still be traced to its bundle.
    torch.save(weights(loose) | {"threshold": torch.tensor(0.4)}, loose)
    resized = shutil.copytree(second, tmp_path / "resized", ignore=shutil.ignore_patterns("runs", "cache"))
    card = resized / "models/model.json"
    card.write_text(card.read_text().replace("32", "64"))
    file.write_text("notes")
    for other, message in (
        (first, "are the same model"),
        (tmp_path, "there is no such model"),
        (loose, "no record of whom this model has seen"),
        (resized, "would tell them apart"),
        (second, "is not this review"),
    ):
        result = review(first, other, data, file, "--cases", 1)
        assert (result.exit_code, message in result.output) == (1, True), result.output
    assert file.read_text() == "notes"
