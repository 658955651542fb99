"""Site A trains and packs. Site B has other scanners, no network, no model cache and its own folders."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.bundles.running import TINY, read_json, rows, run, weights, write_rows
from tests.bundles.sharing.commands import members, ussl
from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.io import read_clip
from ussl_monai.io.digest import digest_file
from ussl_monai.phantom import write_lung_dataset

MARKER = "zqmark"


def plant_markers(source, folder, sites):
    """A copy whose folder, files, patients and sites are named after the marker, alike at both sites."""
    (folder / MARKER).mkdir(parents=True)
    kept, numbers = [row for row in rows(source / "manifest.csv") if row["site"] in sites], {}
    for index, row in enumerate(kept):
        image = f"{MARKER}/{MARKER}-file{index}.dcm"
        shutil.copy(source / row["image"], folder / image)
        number = numbers.setdefault(row["patient"], len(numbers))
        row |= {"image": image, "patient": f"{MARKER}-{number}", "site": f"{MARKER} {row['site']}"}
    write_rows(folder / "manifest.csv", kept)
    return folder


@pytest.fixture(scope="module")
def sites(phantom, cache_dir, tmp_path_factory):
    a, b, source = (tmp_path_factory.mktemp(name) for name in (f"{MARKER}_a", f"{MARKER}_b", "source"))
    data = {"dataset_dir": plant_markers(phantom, a / "data", ("linear", "convex")), "cache_dir": cache_dir}
    bundle = copy_bundle("lung_sliding", a / f"{MARKER}_bundle")
    brief = {"recipe": "fast", **TINY, "epochs": 1}
    run(bundle, "pretrain", **data, **brief, init="random", output_dir=a / "gone/pretrain")
    run(bundle, "train", **data, **brief | {"epochs": 3, "batch_size": 8}, output_dir=a / "gone/train")
    run(bundle, "evaluate", **data, pictures=False, output_dir=a / "gone/evaluate")
    for kept in ("train/run.json", "evaluate/metrics.json"):
        shutil.copy(a / "gone" / kept, a)
    shutil.rmtree(a / "gone")
    (bundle / "docs/README.md").write_text(f"The clips of {MARKER}-1 look odd.")
    for kept in ("site/labels/clip/record.json", "cache/volumes/clip.nii.gz", "runs/label/manifest.csv"):
        (bundle / kept).parent.mkdir(parents=True)
        (bundle / kept).write_text(f"From the label server, of {MARKER}-1")
    (bundle / "configs/ward.yaml").write_text(f"dataset_dir: {a}")
    ussl("pack", bundle, "--output", b / "model.zip")
    ussl("pack", bundle, "--output", b / "encoder.zip", "--encoder-only")

    write_lung_dataset(source, patients=8, seed=3, sites=["handheld"])
    plant_markers(source, b / "data", ["handheld"])
    shutil.copy(next(source.rglob("*.dcm")), b / "common.dcm")
    run(bundle, "inference", dataset_dir=b / "common.dcm", pictures=False, output_dir=a / "predicted")
    homes = ("HF_HOME", "HF_HUB_CACHE", "TORCH_HOME", "XDG_STATE_HOME")
    environment = os.environ | {name: str(b / "home" / name) for name in homes}
    script = Path(__file__).with_name("site_b.py")
    result = subprocess.run([sys.executable, script], cwd=b, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return a, b


def test_b_predicts_what_a_does_without_a_download(sites):
    at_a, at_b = (rows(site / "predicted/segments.csv") for site in sites)
    assert at_a == at_b
    assert 0 < abs(float(at_a[0]["probability"]) - 0.5) < 0.5
    assert {path.name for path in (sites[1] / "home").iterdir()} == {"XDG_STATE_HOME"}


def test_b_scores_all_its_patients_though_a_has_the_same_ids(sites):
    a, b = sites
    ids = [{row["patient"] for row in rows(site / "data/manifest.csv")} for site in sites]
    assert ids[1] <= ids[0]
    metrics, summary = read_json(b / "scored/metrics.json"), read_json(b / "summary.json")
    assert metrics["patients"] == 8
    assert summary["model"] == digest_file(next(a.glob("*/models/model.pt")))
    row = ussl("merge", b / "summary.json").splitlines()[2].split()
    assert row[:4] == ["B", "8", str(metrics["clips"]), str(metrics["clips_not_scored"])]
    assert float(row[4]) == pytest.approx(metrics["auc"], abs=1e-3)


def test_b_fine_tunes_from_the_model_and_from_the_encoder(sites):
    b = sites[1]
    received, tuned = weights(b / "as_received/model.pt"), weights(b / "from_model/model.pt")
    assert 0 < (tuned["head.weight"] - received["head.weight"]).abs().max() < 1e-4
    encoder, probed = weights(b / "as_received/pretrained.pt"), weights(b / "from_encoder/model.pt")
    assert all(torch.equal(values, probed[name]) for name, values in encoder.items())
    assert "models/model.pt" not in members(b / "encoder.zip")
    history = json.loads(members(b / "onward.zip")["models/model.json"])["history"]
    assert [run["stage"] for run in history] == ["pretrain", "train", "train"]


def test_no_byte_that_leaves_a_site_names_a_patient_file_or_folder(sites):
    a, b = sites
    sent = [(b / "summary.json").read_bytes()]
    for name in ("model.zip", "encoder.zip", "onward.zip"):
        files = members(b / name)
        sent += [(b / name).read_bytes()[-8192:], *files.values()]
    clips = [*a.rglob("*.dcm"), *b.rglob("*.dcm")]
    ids = {f"{MARKER}-1", "lung7-0000"}
    hashes = [hashlib.new(kind, name.encode()).hexdigest() for kind in ("md5", "sha256") for name in ids]
    texts = [MARKER, "lung7-", "lung3-", str(a.parent), str(Path.cwd()), ".dcm", *hashes]
    pixels = [frames[0, len(frames[0]) // 2].tobytes() for frames in [read_clip(clips[0]).frames]]
    secrets = [*(text.encode() for text in [*texts, *map(digest_file, clips[::8])]), *pixels]
    assert not [secret for secret in secrets for content in set(sent) if secret in content]
    # The search can find them.
    assert MARKER.encode() in next(a.glob("*/site/splits.json")).read_bytes()


def test_the_model_card_has_the_real_runs_numbers_though_their_folders_are_gone(sites):
    a, b = sites
    files, trained, metrics = (
        members(b / "model.zip"),
        read_json(a / "run.json"),
        read_json(a / "metrics.json"),
    )
    card, counts = files["docs/README.md"].decode(), trained["counts"]["train"]
    assert f"{counts['clips']} clips, {counts['patients']} patients" in card
    assert "| 3 | recipe fast, mode finetune, batch_size 8, learning_rate 0.001" in card
    assert "method simclr" in card
    assert "{:.3f} ({:.3f} to {:.3f})".format(metrics["accuracy"], *metrics["intervals"]["accuracy"]) in card
    assert "learnt from phantoms" in card
    assert "| Threshold | 0.500 |" in card


def test_no_threshold_that_travels_is_one_clips_probability(sites):
    a, b = sites
    exact = [point["threshold"] for point in read_json(a / "run.json")["operating_points"]]
    points = json.loads(members(b / "model.zip")["models/model.json"])["validation"]["operating_points"]
    logits = torch.tensor([point["threshold"] for point in points], dtype=torch.double).logit().numpy()
    assert logits == pytest.approx(logits.round(1), abs=1e-9)
    assert [np.mean(np.array(exact) >= p["threshold"]) for p in points] == [p["sensitivity"] for p in points]
    assert read_json(b / "scored/metrics.json")["operating_point"]["threshold"] == points[-1]["threshold"]
