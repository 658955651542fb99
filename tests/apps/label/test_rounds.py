"""Where a round starts, whom it may use, and the gate."""

import shutil

import pytest
import SimpleITK as sitk
from typer.testing import CliRunner

from tests.apps.label.slicer import on_grid, save_labelmap
from tests.apps.label.sweep import paint
from tests.bundles.running import SHORT_BONE, read_json, rows
from ussl_monai.apps.cli import app
from ussl_monai.apps.label import install
from ussl_monai.apps.label.exchange import propose, submit
from ussl_monai.apps.label.gate import Gate
from ussl_monai.apps.label.project import Project
from ussl_monai.apps.label.retrain import run_round
from ussl_monai.apps.label.sampling import Sampler
from ussl_monai.apps.label.training import plan_round
from ussl_monai.io import InputError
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
    restarted = Project(bone, studies)
    with pytest.raises(InputError, match="test set"):
        propose(restarted, restarted.studies.get(min(held_out)), tmp_path / "proposal.nrrd")


def test_sweeps_without_bone_cannot_validate_a_model(sweep):
    def label(patient, values):
        (folder := sweep.folder / "studies" / f"p{patient}").mkdir()
        sitk.WriteImage(sweep.volume // patient, folder / "sweep.nii.gz")
        sweep.project.studies.scan()
        sweep.case = sweep.project.studies.get(f"p{patient}/sweep.nii.gz")
        sweep.propose(paint(f1=5))
        sweep.submit(values)

    sweep.submit(paint(f2=9))
    label(2, paint())
    with pytest.raises(InputError, match="no validation patient"):
        plan_round(sweep.project, {})
    label(3, paint(f1=9))
    table = rows(plan_round(sweep.project, {})[0].settings["manifest"])
    assert {(row["split"], bool(row["label"])) for row in table} == {
        ("train", True),
        ("train", False),
        ("val", True),
    }


@pytest.mark.parametrize(
    ("new", "replaced", "live"),
    [((0.9, 0.1), False, True), ((0.8, 0.7), False, True), ((0.8, 0.6), False, False), ((1, 1), True, False)],
)
def test_the_gate(tmp_path, new, replaced, live):
    target, candidate = tmp_path / "model.pt", tmp_path / "candidate.pt"
    target.write_text("old")
    candidate.write_text("new")
    gate = Gate(target, "another" if replaced else digest_file(target), ("auc", "accuracy"), False)
    scores = {"auc": new[0], "accuracy": new[1], "phantom": False, "patients": 2}
    assert gate.decide(candidate, {"new": scores, "old": {"auc": 0.8, "accuracy": 0.7}, "run": ""})[0] == live
    assert target.read_text() == ("new" if live else "old")
    assert [file.read_text() for file in tmp_path.glob("previous/*.pt")] == ["old"] * live


@pytest.mark.parametrize(
    ("old", "new", "patients", "reason"), [(None, 0, 9, "Neither scored"), (0.5, 0.9, 4, "takes 5")]
)
def test_the_gate_needs_evidence(tmp_path, old, new, patients, reason):
    """Where validation has no bone, a perfect model has no Dice, and one that paints some has 0."""
    (target := tmp_path / "model.pt").write_text("old")
    (candidate := tmp_path / "candidate.pt").write_text("new")
    result = {"old": {"dice": old}, "new": {"dice": new, "patients": patients, "phantom": False}, "run": ""}
    live, message = Gate(target, digest_file(target), ("dice",), True).decide(candidate, result)
    assert (live, reason in message, target.read_text()) == (False, True, "old")


def test_without_monai_label_the_command_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(install, "find_spec", lambda name: None)
    result = CliRunner().invoke(app, ["label", "bundle", "--studies", "clips"])
    assert (result.exit_code, "ussl setup-label" in result.output) == (1, True)
