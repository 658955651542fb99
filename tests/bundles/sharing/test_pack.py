import json
import shutil
import zipfile
from dataclasses import replace

import pytest
import torch

from tests.bundles.running import read_json, rows, run, weights, write_rows
from tests.bundles.sharing.commands import commit_all, edit, members, ussl
from ussl_monai.apps.bundles import BUNDLES
from ussl_monai.apps.sharing import configs
from ussl_monai.apps.sharing.disclosure import disclose_card
from ussl_monai.apps.sharing.screening import Screen
from ussl_monai.data import Task
from ussl_monai.io import InputError
from ussl_monai.networks import ModelCard
from ussl_monai.networks.weights import install

STORED = ("models/{}.pt", "models/{}.json", "self_test/{}.npy")


def refusal(bundle, *options):
    output = bundle.parent / "refused.zip"
    message = ussl("pack", bundle, "--output", output, *options, fails=True)
    assert not output.exists()
    return message


def test_a_pack_holds_the_allowed_files_is_repeatable_and_overwrites_nothing(bone, bone_pack, tmp_path):
    for stray in ("models/notes.txt", "configs/mine.json", "docs/scan.png", "timm.py"):
        (bone / stray).write_text("{}")
    edit(bone / "configs/train.json", dataset_dir="/srv/ward", patient_from="wrist7-0001", cache_dir="mine")
    said = ussl("pack", bone, "--output", tmp_path / "again.zip")
    assert "Put back to their defaults: cache_dir, dataset_dir, patient_from" in said
    assert (tmp_path / "again.zip").read_bytes() == bone_pack.read_bytes()
    assert set(members(bone_pack)) == {
        *("LICENSE", "SHA256SUMS", "pack.json", "docs/README.md", "self_test/input.npy"),
        *(f"configs/{file.name}" for file in (BUNDLES / "bone_segmentation/configs").iterdir()),
        *(part.format(name) for name in ("model", "pretrained") for part in STORED),
    }
    (tmp_path / "mine.zip").write_text("mine")
    assert "already exists" in ussl("pack", bone, "--output", tmp_path / "mine.zip", fails=True)
    assert (tmp_path / "mine.zip").read_text() == "mine"


@pytest.mark.parametrize(
    ("file", "text", "found"),
    [
        ("configs/train.json", "left out WRIST7-0003", "wrist7-0003"),
        ("configs/metadata.json", "kept in /mnt/ward3/scans", "a local path"),
        ("configs/inference.json", "$open('D:\\\\scans')", "a local path"),
        ("configs/evaluate.json", "see smith.DCM", "a file name"),
    ],
)
def test_a_name_or_path_in_a_config_is_refused_even_with_consent(bone, file, text, found):
    edit(bone / file, note=text)
    message = refusal(bone, "--with-edits")
    assert (found in message, str(bone / file) in message) == (True, True)


def test_other_text_is_shown_first_and_changed_numbers_just_travel(bone, tmp_path):
    edit(bone / "configs/inference.json", batch_size=4)
    edit(bone / "configs/metadata.json", authors="Ward 3")
    message = refusal(bone)
    assert ('+  "authors": "Ward 3",' in message, "batch_size" in message) == (True, False)
    ussl("pack", bone, "--output", tmp_path / "out.zip", "--with-edits")
    files = members(tmp_path / "out.zip")
    assert json.loads(files["configs/metadata.json"])["authors"] == "Ward 3"
    assert json.loads(files["configs/inference.json"])["batch_size"] == 4


def test_edits_in_a_checkouts_own_bundle_are_found_by_git(bone, bone_pack, tmp_path, monkeypatch):
    monkeypatch.setattr(configs, "BUNDLES", tmp_path / "bundles")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    own = shutil.copytree(bone, tmp_path / "bundles/bone_segmentation")
    assert "without git" in refusal(own)
    commit_all(own.parent)
    (own / "configs/ward.yaml").write_text("note: Mrs Smith")
    edit(own / "configs/train.json", dataset_dir="ward")
    ussl("pack", own, "--output", tmp_path / "out.zip")
    assert (tmp_path / "out.zip").read_bytes() == bone_pack.read_bytes()
    edit(own / "configs/train.json", note="Mrs Smith")
    assert '+  "note": "Mrs Smith"' in refusal(own)


def test_names_in_a_card_or_in_weights_are_refused(bone):
    file = bone / "models/model.pt"
    card = ModelCard.read(file)
    replace(card, task=replace(card.task, names=["as in wrist7-0002_1"])).write(file)
    assert "model.json holds a name" in refusal(bone)
    card.write(file)
    torch.save(weights(file), bone / "wrist7-0002.pt")
    (bone / "wrist7-0002.pt").replace(file)
    assert "model.pt holds a name" in refusal(bone)
    torch.save(weights(file) | {"notes": "mine"}, file)
    assert "more than tensors" in refusal(bone)


def test_ordinary_words_and_short_numbers_are_not_taken_for_names():
    screen = Screen(["1", "250", "left", "Ann", "P17", "402913", "c" * 64], ordinary=["flip left"])
    screen.check("file", ["label 1", "250", "left", "channels", "a / b", "https://monai.io/x"], "Mend it")
    screen.check("file", ["74029135", "402913".center(64, "a")], "Mend it")
    for text in ("for ann.", "p17_first", "mrn402913", "c" * 64):
        with pytest.raises(InputError, match="a name from this site's data"):
            screen.check("file", [text], "Mend it")


def test_other_weights_get_their_own_shapes_and_none_of_the_earlier_scores(bone, bone_pack, two_classes):
    assert json.loads(members(bone_pack)["configs/metadata.json"])["eval_metrics"].keys() == {
        "dice",
        "jaccard",
    }
    install(two_classes, bone / "models/model.pt")
    assert "has no scores" in ussl("pack", bone, "--output", bone / "out.zip")
    files = members(bone / "out.zip")
    metadata, card = json.loads(files["configs/metadata.json"]), files["docs/README.md"].decode()
    pred = metadata["network_data_format"]["outputs"]["pred"]
    assert (pred["num_channels"], pred["spatial_shape"], metadata["eval_metrics"]) == (3, [48, 64], {})
    assert metadata["label_classes"] == "0 is background, 2 is Radius, 5 is *Ulna*"
    assert pred["channel_def"] == {"0": "background", "1": "Radius", "2": "*Ulna*"}
    assert "2 for Radius, 5 for" in card
    assert ("have not been evaluated" in card, "\\*Ulna\\*" in card) == (True, True)


def test_an_evaluation_without_the_models_mirroring_is_not_the_models(bone, wrists, cache_dir):
    before = {file: file.read_bytes() for file in bone.glob("site/scores/*/*")}
    result = run(bone, "evaluate", dataset_dir=wrists, cache_dir=cache_dir, mirror=False, pictures=False)
    assert before == {file: file.read_bytes() for file in bone.glob("site/scores/*/*")} != {}
    assert "no scorecard" in ussl("summary", result, "--output", bone / "out.json", fails=True)


def test_evaluations_that_share_a_scan_are_stated_once(bone, bone_pack, wrists, cache_dir, tmp_path):
    """Or the test split would pass for outside data too, and two rows would differ by one sweep's result."""
    data = {"dataset_dir": wrists, "cache_dir": cache_dir, "pictures": False}
    scored = rows(run(bone, "evaluate", **data, split="all") / "frames.csv")
    fewer = [row for row in rows(wrists / "manifest.csv") if row["image"] != scored[0]["image"]]
    run(bone, "evaluate", **data, manifest=write_rows(tmp_path / "fewer.csv", fewer))
    assert len(list(bone.glob("site/scores/*/*"))) == 3
    ussl("pack", bone, "--output", tmp_path / "out.zip")
    assert (tmp_path / "out.zip").read_bytes() == bone_pack.read_bytes()


def test_the_test_split_against_other_labels_is_not_filed(bundle, phantom):
    (file,) = bundle.glob("site/scores/*/*")
    before = read_json(file)
    run(bundle, "evaluate", dataset_dir=phantom, positive_label="present", pictures=False)
    assert [read_json(file) for file in bundle.glob("site/scores/*/*")] == [before]


def test_which_number_means_absent_sliding_is_not_passed_on(trained):
    card = ModelCard.read(trained / "models/model.pt")
    received = disclose_card(replace(card, task=Task("label", "1", "0")), 5).task
    assert "could mean either class" in Task.from_settings(None, None, received).problem("1")
    other = Task("b_lines", "1", "0")
    assert disclose_card(replace(card, task=other), 5).task == other


def test_a_model_whose_preprocessing_is_not_in_the_configs_is_refused(bone):
    card = ModelCard.read(file := bone / "models/model.pt")
    replace(card, preprocessing={"_target_": "mine.Crop"}).write(file)
    assert "other preprocessing" in refusal(bone)


def test_a_card_of_real_patients_loses_its_small_counts(trained):
    card = ModelCard.read(trained / "models/model.pt")
    real = replace(card, history=[run | {"simulated": False} for run in card.history])
    shared = disclose_card(real, 5)
    assert shared.validation.keys() == {"best_epoch"}
    assert shared.history[-1]["counts"]["val"] == {}
    assert (
        shared.history[-1]["counts"]["train"]["patients"] == card.history[-1]["counts"]["train"]["patients"]
    )
    assert disclose_card(real, 99).history[-1]["samples_seen"] is None
    assert disclose_card(real, 1).validation["operating_points"] == card.validation["rounded_points"]


def test_what_is_no_trained_bundle_or_no_wheel_is_refused(blank, bone, tmp_path):
    assert "Run train.json first" in refusal(blank)
    assert "is not a bundle" in refusal(bone / "models")
    zipfile.ZipFile(tmp_path / "other-1.0-py3-none-any.whl", "w").close()
    assert "not a wheel of ussl_monai" in refusal(bone, "--wheel", tmp_path / "other-1.0-py3-none-any.whl")
