"""What releases have stored, opened by today's code. `scripts/make_format_sample.py` made each archive."""

import shutil
import tarfile
from pathlib import Path

import monai.bundle
import pytest
import torch
from typer.testing import CliRunner

from tests.bundles.running import read_json, refusal, rows, run, weights, write_rows
from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.apps.cli import app

SAMPLES = ["version_1"]


@pytest.fixture(params=SAMPLES)
def sample(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "sample"


@pytest.mark.parametrize(("name", "stored"), [("lung_sliding", "lung"), ("bone_segmentation", "bone")])
def test_a_stored_model_gives_its_results_in_todays_bundle(sample, tmp_path, name, stored):
    shutil.copytree(sample / stored / "models", copy_bundle(name, tmp_path / name) / "models")
    network, expected = monai.bundle.load(name, bundle_dir=tmp_path).eval(), weights(sample / "expected.pt")
    assert expected[stored].std() > 0.01
    torch.testing.assert_close(network(expected["images"]), expected[stored], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("name", "stored"), [("lung_sliding", "lung"), ("bone_segmentation", "bone")])
def test_a_stored_models_preprocessing_is_still_recognised(sample, tmp_path, name, stored):
    shutil.copytree(sample / stored / "models", copy_bundle(name, tmp_path / name) / "models")
    result = CliRunner().invoke(app, ["pack", str(tmp_path / name), "--output", str(tmp_path / "out.zip")])
    assert result.exit_code == 0, result.output


def test_a_stored_lung_model_predicts(sample, tmp_path, phantom):
    bundle, clip = copy_bundle("lung_sliding", tmp_path / "new"), rows(phantom / "manifest.csv")[0]["image"]
    result = run(bundle, "inference", dataset_dir=phantom / clip, weights=sample / "lung/models/model.pt")
    assert [row["status"] for row in rows(result / "predictions.csv")] == ["ok"]


def test_a_stopped_run_continues(sample, capsys):
    (folder,) = sample.glob("bone/runs/*")
    config, settings = sample / "bone/configs/train.json", read_json(sample / "stopped.json")
    monai.bundle.run(config_file=str(config), dataset_dir=str(sample / "squares"), **settings)
    assert "Resuming after epoch 2 of 4" in capsys.readouterr().out
    assert read_json(folder / "run.json")["samples_seen"] == 4 * 16


def test_stored_splits_and_sightings_still_hold(sample, tmp_path):
    bundle, data = sample / "bone", sample / "squares"
    (stopped,) = bundle.glob("runs/*")
    assert rows(run(bundle, "evaluate", dataset_dir=data) / "split.csv") == rows(stopped / "split.csv")
    table = [row | {"split": "test"} for row in rows(data / "manifest.csv")]
    manifest = write_rows(tmp_path / "all test.csv", table)
    assert "have seen the patients" in refusal(bundle, "evaluate", dataset_dir=data, manifest=manifest)


def test_a_state_from_a_later_release_is_refused_and_kept(sample):
    (file,) = sample.glob("bone/runs/*/state.pt")
    torch.save(weights(file) | {"format_version": 99}, file)
    settings = read_json(sample / "stopped.json")
    assert "Upgrade" in refusal(sample / "bone", "train", dataset_dir=sample / "squares", **settings)
    assert weights(file)["format_version"] == 99
