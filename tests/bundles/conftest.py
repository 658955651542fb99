import shutil

import pytest

from tests.bundles.running import TINY, cli
from ussl_monai.apps.bundles import copy_bundle


@pytest.fixture(scope="session")
def trained(phantom, tmp_path_factory):
    """A bundle taken through all four stages by the real command line, from an unrelated folder."""
    bundle = copy_bundle("lung_sliding", tmp_path_factory.mktemp("a site") / "my bundle")
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    stages = {
        "pretrain": {"init": "random", "recipe": "fast", **TINY},
        "train": {"recipe": "fast", "epochs": 6, "batch_size": 8},
        "evaluate": {},
        "inference": {"pictures": "false"},
    }
    for stage, settings in stages.items():
        result = cli(bundle, stage, cwd=elsewhere, dataset_dir=phantom, **settings)
        assert result.returncode == 0, result.stderr
    assert not any(elsewhere.iterdir())
    return bundle


@pytest.fixture
def bundle(trained, tmp_path):
    """A copy of the trained bundle that a test may change."""
    return shutil.copytree(trained, tmp_path / "bundle", ignore=shutil.ignore_patterns("runs"))


@pytest.fixture
def blank(tmp_path):
    return copy_bundle("lung_sliding", tmp_path / "blank")
