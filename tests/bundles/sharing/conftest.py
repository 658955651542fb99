import shutil
from dataclasses import replace

import pytest

from tests.bundles.running import SHORT_BONE, TINY_BONE, run
from tests.bundles.sharing.commands import ussl
from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.data import MaskTask
from ussl_monai.networks import ModelCard, TransUNet
from ussl_monai.networks.weights import save_weights


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory):
    """Shared, so that each clip is decoded once."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def trained_bone(wrists, cache_dir, tmp_path_factory):
    bundle = copy_bundle("bone_segmentation", tmp_path_factory.mktemp("site") / "bone")
    data = {"dataset_dir": wrists, "cache_dir": cache_dir}
    run(bundle, "pretrain", **data, **TINY_BONE | {"epochs": 1})
    run(bundle, "train", **data, **SHORT_BONE, epochs=2, learning_rate=0.01)
    run(bundle, "evaluate", **data, pictures=False)
    return bundle


@pytest.fixture
def bone(trained_bone, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(trained_bone, tmp_path / "bone", ignore=shutil.ignore_patterns("runs"))


@pytest.fixture(scope="session")
def bone_pack(trained_bone, tmp_path_factory):
    file = tmp_path_factory.mktemp("pack") / "bone.zip"
    ussl("pack", trained_bone, "--output", file)
    return file


@pytest.fixture
def two_classes(bone):
    """Weights in the bundle, beside its model, of another architecture and task."""
    card, file = ModelCard.read(bone / "models/model.pt"), bone / "models/other.pt"
    architecture = card.architecture | {"out_channels": 3, "width": 16}
    save_weights(file, TransUNet(**{name: v for name, v in architecture.items() if name != "name"}))
    replace(card, architecture=architecture, task=MaskTask(["Radius", "*Ulna*"], [[2], [5]])).write(file)
    return file
