import json
import subprocess
import sys
from dataclasses import replace

from typer.testing import CliRunner

from ussl_monai.apps.cli import app
from ussl_monai.apps.demo import DEMOS, run_demo


def test_help_imports_nothing_heavy():
    code = "import sys, ussl_monai.apps.cli; print({'torch', 'monai', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_options_take_underscores_as_the_bundles_do(tmp_path):
    for option in ("--dataset_dir", "--dataset-dir"):
        result = CliRunner().invoke(app, ["study", "lung_quick", option, str(tmp_path / "nowhere")])
        assert "no such file or folder" in result.output


def test_init_copies_a_bundle_and_overwrites_nothing(tmp_path):
    command = ["init", "lung_sliding", str(tmp_path / "mine")]
    assert CliRunner().invoke(app, command).exit_code == 0
    assert {path.name for path in (tmp_path / "mine").iterdir()} == {"LICENSE", "configs", "docs"}
    (tmp_path / "mine/configs/train.json").write_text("edited")
    for again in (command, ["demo", "--output", str(tmp_path / "mine")]):
        result = CliRunner().invoke(app, again)
        assert (result.exit_code, "already in use" in result.output) == (1, True)
    assert (tmp_path / "mine/configs/train.json").read_text() == "edited"


def test_the_demo_prints_its_true_scores_and_where_the_results_are(tmp_path, capsys):
    briefs = {"epochs": 1}, {"epochs": 1, "recipes#fast#epoch_size": 16}
    demos = [replace(d, patients=10, pretrain=b, train=b) for d, b in zip(DEMOS, briefs, strict=True)]
    run_demo(tmp_path, init="random", demos=demos)
    summary = capsys.readouterr().out.partition("Phantom results, with no clinical meaning")[2]
    for bundle, score in (("lung_sliding", "AUC"), ("bone_segmentation", "Dice")):
        metrics = tmp_path / bundle / "evaluate/metrics.json"
        assert f"test {score} {json.loads(metrics.read_text())[score.lower()]:.3f}" in summary
        assert str(metrics) in summary
        assert len(list(tmp_path.glob(f"{bundle}/inference/pictures/*/*.png"))) == 6
