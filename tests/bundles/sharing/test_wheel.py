"""The package away from its checkout. Scratch environments borrow this one's dependencies."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.bundles.running import TINY_BONE
from tests.bundles.sharing.commands import commit_all, members, ussl

CHECKOUT = Path(__file__).parents[3]
OFFLINE = ("--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir")
TOY_DEMO = f"""
from dataclasses import replace
from ussl_monai.apps import cli, demo

assert "scratch" in demo.__file__
toy = {{k: v for k, v in {TINY_BONE}.items() if k not in ("init", "recipe")}} | {{"epochs": 1}}
demo.run_demo.__kwdefaults__["demos"] = [replace(d, patients=4, pretrain=toy, train=toy) for d in demo.DEMOS]
cli.app("demo --output demo --init random --bundle bone_segmentation".split(), standalone_mode=False)
cli.app(["pack", "demo/bone_segmentation/bundle", "--output", "bone.zip"])
"""


def call(*command, cwd=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A checkout in which someone has trained."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("ussl_monai", "bundles"):
        ignored = shutil.ignore_patterns("__pycache__", "models", "runs", "cache", "site")
        shutil.copytree(CHECKOUT / name, folder / name, ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    (folder / "bundles/lung_sliding/site").mkdir()
    (folder / "bundles/lung_sliding/site/splits.json").write_text("{}")
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=source)
    return next(folder.glob("*.whl"))


def install(requirement, folder):
    """Returns the new environment's folder of commands. The path file does not bring an editable install."""
    venv.create(scratch := folder / "scratch")
    own = sysconfig.get_paths("venv", {"base": scratch, "platbase": scratch})
    Path(own["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    commands = Path(own["scripts"])
    call(
        commands / "python",
        "-m",
        "pip",
        "install",
        *OFFLINE,
        "--no-compile",
        "--ignore-installed",
        requirement,
    )
    return commands


def test_the_wheel_has_every_file_of_the_package_and_bundles_and_no_record(source, wheel):
    files = (f.relative_to(source).as_posix() for f in source.glob("[ub]*/**/*") if f.is_file())
    expected = {f"ussl_monai/{name.removeprefix('ussl_monai/')}" for name in files if "/site/" not in name}
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected
    assert {Path(name).suffix for name in expected} >= {".pyi", ".yaml", ".html", ".json", ".conf", ".md"}


def test_the_demo_runs_from_the_wheel(wheel, tmp_path):
    commands = install(wheel, tmp_path)
    call(commands / "ussl", "init", "lung_sliding", "mine", cwd=tmp_path)
    assert (tmp_path / "mine/configs/multi_gpu.yaml").exists()
    said = call(commands / "python", "-c", TOY_DEMO, cwd=tmp_path)
    assert ("test Dice" in said, "Wrote bone.zip" in said) == (True, True)


def test_a_git_url_installs_the_same_files(source, wheel, tmp_path):
    repository = commit_all(shutil.copytree(source, tmp_path / "repository"))
    commands = install(f"git+{repository.as_uri()}", tmp_path)
    (packages,) = (path.parent for path in (tmp_path / "scratch/lib").rglob("borrowed.pth"))
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
        assert all((packages / name).read_bytes() == archive.read(name) for name in names)
    call(commands / "ussl", "init", "bone_segmentation", "mine", cwd=tmp_path)
    assert (tmp_path / "mine/configs/train.json").exists()


def test_a_pack_carries_the_wheel(wheel, trained_bone, tmp_path):
    ussl("pack", trained_bone, "--output", tmp_path / "out.zip", "--wheel", wheel)
    assert members(tmp_path / "out.zip")[f"wheels/{wheel.name}"] == wheel.read_bytes()
    ussl("unpack", tmp_path / "out.zip", tmp_path / "received")
