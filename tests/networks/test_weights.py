import errno
import itertools
import json
import os
from dataclasses import replace

import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from ussl_monai.data import Task
from ussl_monai.io import InputError
from ussl_monai.networks import EfficientNetEncoder, MModeClassifier, ModelCard, Start, StoredModel
from ussl_monai.networks.weights import install, save_weights

LUNG = "lung_sliding"
TASK = Task("label", "absent", "present")
CARD = ModelCard(
    LUNG,
    {"name": "Encoder"},
    [96, 64],
    {},
    [],
    ["encoder", "head"],
    "random",
    None,
    TASK,
    True,
    "fast",
    "0.1.0",
)


def store(file, network):
    save_weights(file, network)
    CARD.write(file)
    return file


def classifier():
    return MModeClassifier(EfficientNetEncoder())


def test_an_installation_cut_off_at_any_step_leaves_weights_with_their_own_card(tmp_path, monkeypatch):
    old, new = store(tmp_path / "old.pt", nn.Linear(2, 2)), store(tmp_path / "new.pt", nn.Linear(2, 2))
    replace(CARD, recipe="paper").write(new)
    recipes, found, rename = {old.read_bytes(): "fast", new.read_bytes(): "paper"}, [], os.replace

    def fail_after(steps):
        def step(*paths):
            if next(taken) >= steps:
                raise OSError(errno.ENOSPC, "No space left on device")
            rename(*paths)

        taken = itertools.count()
        return step

    for steps in range(6):
        target = tmp_path / str(steps) / "model.pt"
        install(old, target)
        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(os, "replace", fail_after(steps))
            install(new, target)
        for file in target.parent.rglob("model*.pt"):
            assert StoredModel.open(file, LUNG).card.recipe == recipes[file.read_bytes()]
        found.append(recipes[target.read_bytes()])
    assert found == 5 * ["fast"] + ["paper"]


def test_a_replaced_model_is_kept_with_its_card(tmp_path):
    old, new = store(tmp_path / "old.pt", nn.Linear(2, 2)), store(tmp_path / "new.pt", nn.Linear(2, 2))
    target = tmp_path / "models/model.pt"
    assert install(old, target) is None
    kept = install(new, target)
    assert (kept.read_bytes(), target.read_bytes()) == (old.read_bytes(), new.read_bytes())
    assert StoredModel.open(kept, LUNG).card == CARD


def test_weights_load_strictly(tmp_path):
    file = store(tmp_path / "model.pt", nn.Linear(2, 2))
    with pytest.raises(InputError, match="does not fit"):
        StoredModel.open(file, LUNG).load_into(classifier())
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(InputError, match="damaged"):
        StoredModel.open(file, LUNG).load_into(nn.Linear(2, 2))


def test_a_missing_or_newer_card_is_named(tmp_path):
    file = store(tmp_path / "model.pt", nn.Linear(2, 2))
    file.with_suffix(".json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="Upgrade"):
        StoredModel.open(file, LUNG)
    file.with_suffix(".json").unlink()
    with pytest.raises(InputError, match=r"model\.json is missing"):
        StoredModel.open(file, LUNG)


def test_the_head_is_taken_over_for_the_same_task_only(tmp_path):
    trained = classifier()
    nn.init.ones_(trained.head.weight)
    store(tmp_path / "model.pt", trained)
    start = Start.choose("model", tmp_path, LUNG)
    assert start.load_into(classifier(), TASK).head.weight.all()
    assert start.load_into(classifier(), replace(TASK, positive="1", negative="0")).head.weight.all()
    other = start.load_into(classifier(), replace(TASK, column="effusion"))
    assert not other.head.weight.any()
    assert torch.equal(other.encoder.conv_stem.weight, trained.encoder.conv_stem.weight)


def test_the_default_is_the_pretrained_encoder_else_imagenet(tmp_path):
    assert Start.choose(None, tmp_path, LUNG).name == "imagenet"
    with pytest.raises(InputError, match=r"Run pretrain\.json first"):
        Start.choose("pretrained", tmp_path, LUNG)
    file = store(tmp_path / "pretrained.pt", classifier())
    assert Start.choose(None, tmp_path, LUNG).name == str(file)


def test_a_wrong_imagenet_file_is_an_error_with_the_remedy(tmp_path):
    save_file({"weight": torch.zeros(1)}, tmp_path / "other.safetensors")
    with pytest.raises(InputError, match=r"is not timm's .* --init"):
        Start.choose(str(tmp_path / "other.safetensors"), tmp_path, LUNG).load_into(classifier())
