"""Writing plans, and calling `ussl study`."""

import json

from typer.testing import CliRunner

from ussl_monai.apps.cli import app

LUNG = {
    "recipe": "fast",
    "init": "random",
    "epochs": 1,
    "mmode_size": [32, 32],
    "recipes#fast#least_epoch_size": 0,
}
BONE = {"recipe": "fast", "init": "random", "epochs": 1, "image_size": [32, 32], "recipes#fast#epoch_size": 8}


def write_plan(folder, data, **keys):
    plan = {"bundle": "lung_sliding", "dataset_dir": str(data), "settings": LUNG}
    plan |= {"arms": [{"method": ["none", "simclr"]}], **keys}
    (folder / "plan.yaml").write_text(json.dumps(plan))
    return folder / "plan.yaml"


def study(*arguments, code=0):
    result = CliRunner().invoke(app, ["study", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output
