import json
import subprocess
import sys

from typer.testing import CliRunner

from ussl_monai.apps.cli import app
from ussl_monai.apps.demo import run_demo


def test_help_imports_nothing_heavy():
    code = "import sys, ussl_monai.apps.cli; print({'torch', 'monai', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_init_copies_a_bundle_and_overwrites_nothing(tmp_path):
    command = ["init", "lung_sliding", str(tmp_path / "mine")]
    assert CliRunner().invoke(app, command).exit_code == 0
    assert {path.name for path in (tmp_path / "mine").iterdir()} == {"LICENSE", "configs", "docs"}
    (tmp_path / "mine/configs/train.json").write_text("edited")
    for again in (command, ["demo", "--output", str(tmp_path / "mine")]):
        result = CliRunner().invoke(app, again)
        assert (result.exit_code, "already in use" in result.output) == (1, True)
    assert (tmp_path / "mine/configs/train.json").read_text() == "edited"


def test_the_demo_prints_its_true_score_and_where_the_results_are(tmp_path, capsys):
    run_demo(tmp_path, init="random", patients=12, epochs=1)
    printed = capsys.readouterr().out
    metrics = tmp_path / "results/evaluate/metrics.json"
    assert (
        f"Phantom result, with no clinical meaning: test AUC {json.loads(metrics.read_text())['auc']:.3f}"
        in printed
    )
    assert str(metrics) in printed
    assert len(list(tmp_path.glob("results/inference/pictures/clips/*.png"))) == 6
