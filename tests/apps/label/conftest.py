import shutil

import pytest

from tests.apps.label.sweep import Sweep
from tests.bundles.running import TINY, TINY_BONE, run
from ussl_monai.apps.bundles import copy_bundle


@pytest.fixture(scope="session")
def bone_model(wrists, tmp_path_factory):
    """A trained bundle. Tests copy it."""
    bundle = copy_bundle("bone_segmentation", tmp_path_factory.mktemp("bone") / "bundle")
    run(bundle, "train", dataset_dir=wrists, **TINY_BONE | {"epochs": 8, "learning_rate": 0.01})
    return bundle


@pytest.fixture(scope="session")
def lung_model(phantom, tmp_path_factory):
    bundle = copy_bundle("lung_sliding", tmp_path_factory.mktemp("lung") / "bundle")
    run(bundle, "train", dataset_dir=phantom, init="random", **TINY)
    return bundle


@pytest.fixture
def bone(bone_model, tmp_path):
    return shutil.copytree(bone_model, tmp_path / "bone", ignore=shutil.ignore_patterns("runs"))


@pytest.fixture
def lung(lung_model, tmp_path):
    return shutil.copytree(lung_model, tmp_path / "lung", ignore=shutil.ignore_patterns("runs"))


@pytest.fixture
def sweep(tmp_path):
    return Sweep(tmp_path)
