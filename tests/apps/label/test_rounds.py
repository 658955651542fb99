"""Where a round starts, whom it may use, and the gate."""

import shutil

import pytest
import SimpleITK as sitk
from typer.testing import CliRunner

from tests.apps.label.slicer import on_grid, save_labelmap
from tests.bundles.running import SHORT_BONE, read_json, rows
from ussl_monai.apps.cli import app
from ussl_monai.apps.label import install
from ussl_monai.apps.label.exchange import submit
from ussl_monai.apps.label.gate import Gate
from ussl_monai.apps.label.project import Project
from ussl_monai.apps.label.retrain import run_round
from ussl_monai.apps.label.sampling import Sampler
from ussl_monai.apps.label.training import plan_round
from ussl_monai.io.digest import digest_file
from ussl_monai.phantom import write_wrist_dataset


def test_a_few_labels_continue_a_model_that_knows_more_and_do_not_replace_it(bone, tmp_path):
    source, studies = tmp_path / "source", tmp_path / "studies"
    listed = rows(write_wrist_dataset(source, patients=3, sweeps_per_patient=1, seed=8))
    shutil.copytree(source / "sweeps", studies / "sweeps")
    shutil.copy(bone / "models/model.pt", bone / "models/pretrained.pt")
    project = Project(bone, studies, settings=SHORT_BONE)
    for row in listed:
        case = project.studies.get(row["image"])
        volume = sitk.ReadImage(project.studies.volume(case))
        label = save_labelmap(tmp_path / "label.nii.gz", on_grid(source / row["label"], volume), volume)
        submit(project, case, label, {})
    job, gate = plan_round(project, {"epochs": 1})
    assert sorted(row["split"] for row in rows(job.settings["manifest"])) == ["train", "train", "val"]
    result = run_round(job)
    assert read_json(result["run"] / "run.json")["settings"]["init"] == "model"
    assert [(result[name]["split"], result[name]["patients"]) for name in ("old", "new")] == [("val", 1)] * 2
    live, message = gate.decide(job.candidate, result | {"new": result["new"] | {"dice": 1}})
    assert (live, "labels that are not here" in message) == (False, True)
    assert digest_file(bone / "models/model.pt") == gate.digest


def test_with_all_its_labels_at_hand_a_round_starts_from_pretrained_weights(bone, wrists):
    shutil.copy(bone / "models/model.pt", bone / "models/pretrained.pt")
    job, gate = plan_round(Project(bone, wrists), {})
    assert ("init" in job.settings, gate.knows_more) == (False, False)


def test_test_patients_are_offered_only_on_request(bone, wrists, tmp_path):
    studies = shutil.copytree(wrists / "sweeps", tmp_path / "studies")
    splits = read_json(bone / "site/splits.json")["patients"]
    sampler = Sampler(Project(bone, studies))
    held_out = {file.name for file in studies.iterdir() if splits.get(file.name.split("_")[0]) == "test"}
    assert {sampler.choose("test")["id"] for _ in held_out} == held_out != set()
    assert sampler.choose("random")["candidates"] == len(list(studies.iterdir())) - len(held_out)


@pytest.mark.parametrize(
    ("new", "replaced", "live"),
    [((0.9, 0.1), False, True), ((0.8, 0.7), False, True), ((0.8, 0.6), False, False), ((1, 1), True, False)],
)
def test_the_gate(tmp_path, new, replaced, live):
    target, candidate = tmp_path / "model.pt", tmp_path / "candidate.pt"
    target.write_text("old")
    candidate.write_text("new")
    gate = Gate(target, "another" if replaced else digest_file(target), ("auc", "accuracy"), 2, False)
    scores = {"auc": new[0], "accuracy": new[1], "phantom": False}
    assert gate.decide(candidate, {"new": scores, "old": {"auc": 0.8, "accuracy": 0.7}, "run": ""})[0] == live
    assert target.read_text() == ("new" if live else "old")
    assert [file.read_text() for file in tmp_path.glob("previous/*.pt")] == ["old"] * live


def test_without_monai_label_the_command_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(install, "find_spec", lambda name: None)
    result = CliRunner().invoke(app, ["label", "bundle", "--studies", "clips"])
    assert (result.exit_code, "ussl setup-label" in result.output) == (1, True)
