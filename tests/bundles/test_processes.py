"""Two CPU processes under the real torchrun."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.bundles.running import LOOPBACK, TINY, TINY_BONE, cli, curve, read_json, rows, run, weights
from ussl_monai.apps.bundles import copy_bundle

ROOT = Path(__file__).parents[2]
ON_CPU = os.environ | {"CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": str(ROOT)}


def test_gradients_and_metrics_equal_one_processs(tmp_path):
    script = Path(__file__).with_name("two_processes.py")
    launcher = [sys.executable, "-m", "torch.distributed.run", *LOOPBACK, "--nproc_per_node", "2"]
    result = subprocess.run([*launcher, script, tmp_path], env=ON_CPU, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    alone, *together = (weights(tmp_path / f"{name}.pt") for name in ("alone", 0, 1))
    assert set(alone) == {"simclr", "barlow_twins", "vicreg", "rmse_mae", "dice", "samples"}
    assert all(gradient.abs().max() > 1e-4 for gradient in alone.values())
    for own in together:
        torch.testing.assert_close(own, alone, rtol=1e-4, atol=1e-5)


def test_two_processes_train_the_lung_model_and_one_writes(blank, phantom, tmp_path):
    """Each process notes the files that it opens for writing."""
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        f"log = open({str(tmp_path)!r} + '/wrote' + os.environ.get('RANK', ''), 'a', buffering=1)\n"
        "def note(event, args):\n"
        "    if event == 'open' and args[2] & (os.O_WRONLY | os.O_RDWR):\n"
        "        print(args[0], file=log)\n"
        "sys.addaudithook(note)\n"
    )
    env = ON_CPU | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}
    settings = TINY | {"dataset_dir": phantom, "init": "random", "output_dir": blank / "runs/train"}
    result = cli(blank, "train", processes=2, env=env, **settings)
    assert result.returncode == 0, result.stderr
    wrote = [
        [name for name in (tmp_path / f"wrote{rank}").read_text().splitlines() if str(blank) in name]
        for rank in (0, 1)
    ]
    assert len(wrote[0]) > 10 and [name for name in wrote[1] if not name.endswith(".lock")] == []
    assert result.stdout.count("Installed") == 1

    record = read_json(blank / "runs/train/run.json")
    alone = read_json(run(blank, "train", **settings | {"output_dir": tmp_path / "alone"}) / "run.json")
    assert (record["processes"], record["samples_seen"]) == (2, alone["samples_seen"])
    scored = run(blank, "evaluate", dataset_dir=phantom, split="val", weights=blank / "runs/train/model.pt")
    labels = {row["image"]: row["label"] == "absent" for row in rows(phantom / "manifest.csv")}
    segments = [(float(r["probability"]), labels[r["image"]]) for r in rows(scored / "segments.csv")]
    loss = torch.nn.functional.binary_cross_entropy(*torch.tensor(segments).T)
    assert record["val_loss"] == pytest.approx(loss.item(), rel=1e-5)
    assert record["val_auc"] == pytest.approx(read_json(scored / "metrics.json")["by_segment"]["auc"])


def test_two_processes_pretrain_the_bone_model(wrists, tmp_path):
    bundle = copy_bundle("bone_segmentation", tmp_path / "bone")
    result = cli(bundle, "pretrain", processes=2, env=ON_CPU, dataset_dir=wrists, **TINY_BONE)
    assert result.returncode == 0, result.stderr
    (folder,) = bundle.glob("runs/*")
    assert json.loads((folder / "run.json").read_text())["samples_seen"] == 2 * 64
    first, second = curve(folder, "train_loss")
    assert second < first
