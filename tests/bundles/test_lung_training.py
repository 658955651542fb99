import math
import shutil

import pytest
import torch

from tests.bundles.running import TINY, curve, events, read_json, rows, run, weights, write_rows


def folder(bundle, stage):
    (found,) = bundle.glob(f"runs/{stage}-*")
    return found


def test_pretraining_sees_training_and_unlabelled_patients_only(trained, phantom):
    split = rows(folder(trained, "pretrain") / "split.csv")
    assert (
        split
        == rows(folder(trained, "train") / "split.csv")
        == rows(folder(trained, "evaluate") / "split.csv")
    )
    train = {row["patient"] for row in split if row["split"] == "train"}
    assert {row["patient"] for row in rows(phantom / "manifest.csv") if not row["label"]} < train
    assert {row["split"] for row in split} == {"train", "val", "test"}
    record = read_json(folder(trained, "pretrain") / "run.json")
    assert record["counts"]["train"]["patients"] == len(train)
    assert record["samples_seen"] == 2 * record["counts"]["train"]["segments"]


def test_the_users_setting_wins_and_later_stages_inherit_it(trained):
    settings = read_json(folder(trained, "train") / "run.json")["settings"]
    assert (settings["epochs"], settings["init"], settings["mmode_size"]) == (6, "pretrained", [32, 32])
    card = read_json(trained / "models/model.json")
    assert (card["input_size"], card["phantom"], card["method"]) == ([32, 32], True, "simclr")
    assert str(trained.parent) not in str(card)


def test_tensorboard_has_losses_metrics_pairs_and_collapse(trained):
    tags = events(folder(trained, "pretrain")).Tags()
    assert {"train_loss", "collapse/spread", "collapse/effective_rank"} <= set(tags["scalars"])
    assert tags["images"] == ["pairs"]
    assert {"train_loss", "val_loss", "val_auc"} <= set(events(folder(trained, "train")).Tags()["scalars"])


@pytest.mark.parametrize("method", ["barlow_twins", "simclr", "vicreg"])
def test_each_method_lowers_its_loss(blank, phantom, method):
    settings = TINY | {"epochs": 12, "batch_size": 32, "learning_rate": 0.003, "train#augment#transforms": []}
    result = run(
        blank, "pretrain", dataset_dir=phantom, method=method, init="random", recipe="fast", **settings
    )
    losses = curve(result, "train_loss")
    assert sum(losses[-3:]) < 0.95 * sum(losses[:3])
    assert all(name.startswith("encoder.") for name in weights(blank / "models/pretrained.pt"))


def test_the_paper_recipe_pretrains_with_its_pipeline_for_each_start(bundle, phantom):
    first = read_json(run(bundle, "pretrain", dataset_dir=phantom, init="random", **TINY) / "run.json")
    assert (first["settings"]["augmentation"], first["settings"]["learning_rate"]) == (
        "mmode",
        0.2 * 16 / 256,
    )
    card = bundle / "models/pretrained.json"
    card.write_text(card.read_text().replace('"random"', '"imagenet"'))
    second = read_json(run(bundle, "pretrain", dataset_dir=phantom, init="pretrained", **TINY) / "run.json")
    assert second["settings"]["augmentation"] == "byol"


def test_linear_evaluation_follows_the_papers_schedule_and_leaves_the_encoder(bundle, phantom):
    result = run(bundle, "train", dataset_dir=phantom, mode="linear")
    expected = [1e-4 * math.exp(-0.03 * max(0, epoch - 15)) for epoch in range(1, 41)]
    assert curve(result, "learning_rate") == pytest.approx(expected)
    model = weights(bundle / "models/model.pt")
    assert all(
        torch.equal(model[name], value) for name, value in weights(bundle / "models/pretrained.pt").items()
    )
    assert model["head.weight"].any()
    assert len(list(bundle.glob("models/previous/model-*.pt"))) == 1


def test_fine_tuning_leaves_the_first_block(trained):
    model, start = weights(trained / "models/model.pt"), weights(trained / "models/pretrained.pt")
    still = {name for name, value in start.items() if torch.equal(model[name], value)}
    first = ("encoder.conv_stem.", "encoder.bn1.", "encoder.blocks.0.")
    assert still == {name for name in start if name.startswith(first)}


def test_the_installed_model_has_the_lowest_validation_loss(bundle, phantom):
    result = run(
        bundle, "train", dataset_dir=phantom, recipe="fast", epochs=6, batch_size=8, learning_rate=0.01
    )
    losses = curve(result, "val_loss")
    assert min(losses) < losses[-1], "the last epoch is the best, so this run shows nothing"
    labels = {row["image"]: row["label"] for row in rows(phantom / "manifest.csv")}
    segments = rows(run(bundle, "evaluate", dataset_dir=phantom, split="val") / "segments.csv")
    right = [abs((labels[row["image"]] == "present") - float(row["probability"])) for row in segments]
    assert -sum(map(math.log, right)) / len(right) == pytest.approx(min(losses), rel=1e-3)


def test_a_seed_fixes_the_model_and_not_the_split(bundle, phantom):
    def train(seed):
        shutil.rmtree(bundle / "runs", ignore_errors=True)
        result = run(bundle, "train", dataset_dir=phantom, init="random", seed=seed, **TINY)
        return (result / "model.pt").read_bytes(), (result / "split.csv").read_text(), result.name

    first, again, other = train(0), train(0), train(1)
    assert first == again
    assert [a == b for a, b in zip(first, other, strict=True)] == [False, True, False]


def test_the_model_remembers_another_task(bundle, phantom, tmp_path):
    words = {"absent": "Yes", "present": "no", "": ""}
    table = [
        {"image": row["image"], "B lines": words[row["label"]]} for row in rows(phantom / "manifest.csv")
    ]
    data = {"dataset_dir": phantom, "manifest": write_rows(tmp_path / "other.csv", table)}
    result = run(
        bundle, "train", label_column="b_lines", positive_label="yes", label_fraction=0.5, **data, **TINY
    )
    assert read_json(result / "run.json")["counts"]["train"]["patients"] in (4, 5)
    scored = run(bundle, "evaluate", **data)
    assert read_json(scored / "metrics.json")["task"] == "b_lines = yes"
    assert {row["prediction"] for row in rows(scored / "predictions.csv")} <= {"yes", "no", "mixed"}
