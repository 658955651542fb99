import os
import shutil

import pytest

from tests.bundles.running import TINY, cli, refusal, rows, run, write_rows


@pytest.mark.parametrize(
    ("stage", "settings", "message"),
    [
        ("train", {"epoch": 5}, "Did you mean --epochs?"),
        ("train", {"recipes#fast#veiws": 5}, "Did you mean --recipes#fast#views?"),
        ("train", {"activation_checkpointing": "maybe"}, "Choose true or false"),
        ("train", {"epochs": 0}, "--epochs is '0'"),
        ("train", {"label_fraction": 10}, "--label_fraction is '10'"),
        ("train", {"recipe": "quick"}, "Choose paper or fast"),
        ("train", {"mode": "frozen"}, "Choose finetune or linear"),
        ("train", {"init": "imagnet"}, "Choose imagenet"),
        ("train", {"device": "cuda:99"}, "--device"),
        ("train", {"label_column": "lines", "positive_label": "yes"}, "no column is named 'lines'"),
        ("train", {"dataset_dir": None}, "--dataset_dir"),
        ("train", {"learning_rate": 1e30, "recipe": "fast", **TINY}, "stopped being a number"),
        ("pretrain", {"method": "byol"}, "Choose barlow_twins or simclr or vicreg"),
        ("evaluate", {"split": "train"}, "test, val or all"),
        ("inference", {"dataset_dir": "nowhere"}, "no such file or folder"),
        ("inference", {"weights": "nothing.pt"}, "no such model"),
        ("inference", {"extraction#segment_s": 60}, "No clip could be used"),
    ],
)
def test_a_mistake_is_named_and_changes_no_model(bundle, phantom, stage, settings, message):
    assert message in refusal(bundle, stage, **{"dataset_dir": phantom} | settings)


def test_weights_that_saw_a_held_out_patient_are_refused(bundle, trained, phantom, tmp_path):
    split = {row["image"]: row["split"] for row in rows(next(trained.glob("runs/train-*")) / "split.csv")}
    swap = {"train": "test", "test": "train", "val": "val"}
    table = [row | {"split": swap[split[row["image"]]]} for row in rows(phantom / "manifest.csv")]
    manifest = write_rows(tmp_path / "swapped.csv", table)
    for stage in ("train", "evaluate"):
        assert "have seen the patients" in refusal(bundle, stage, dataset_dir=phantom, manifest=manifest)


def test_no_network_is_one_short_message_and_never_a_random_model(blank, phantom, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    result = cli(blank, "train", dataset_dir=phantom, env=offline)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert "could not be downloaded" in result.stderr.splitlines()[-1]
    assert not (blank / "models").exists()


def test_a_damaged_file_stops_training_unless_skipped(bundle, phantom, tmp_path):
    (tmp_path / "empty.dcm").touch()
    table = [{"image": row["image"], "label": row["label"]} for row in rows(phantom / "manifest.csv")]
    manifest = write_rows(tmp_path / "m.csv", [*table, {"image": tmp_path / "empty.dcm", "label": "absent"}])
    settings = {"dataset_dir": phantom, "manifest": manifest, "output_dir": tmp_path / "out", **TINY}
    assert "empty.dcm" in refusal(bundle, "train", skip_unreadable="false", **settings)
    (skipped,) = rows(run(bundle, "train", skip_unreadable="true", **settings) / "skipped.csv")
    assert skipped["image"].endswith("empty.dcm")


def test_weights_copied_out_of_their_bundle_still_betray_a_leak(blank, trained, phantom, tmp_path):
    for name in ("pretrained.pt", "pretrained.json"):
        shutil.copy(trained / "models" / name, tmp_path)
    split = {row["image"]: row["split"] for row in rows(next(trained.glob("runs/train-*")) / "split.csv")}
    swap = {"train": "val", "val": "train", "test": "test"}
    table = [row | {"split": swap[split[row["image"]]]} for row in rows(phantom / "manifest.csv")]
    settings = {"manifest": write_rows(tmp_path / "swapped.csv", table), "init": tmp_path / "pretrained.pt"}
    assert "have seen the patients" in refusal(blank, "train", dataset_dir=phantom, **settings)


def test_a_split_that_lacks_a_class_is_named(blank, phantom, tmp_path):
    table = [row for row in rows(phantom / "manifest.csv") if row["label"]]
    ill = {row["patient"] for row in table if row["label"] == "absent"}
    table = [row | {"split": "train" if row["patient"] in ill else "val"} for row in table]
    manifest = write_rows(tmp_path / "m.csv", table)
    message = refusal(blank, "train", dataset_dir=phantom, manifest=manifest, init="random", **TINY)
    assert "val split" in message and "labelled 'absent'" in message


def test_a_folder_name_that_monai_reads_as_a_number_is_not_used_as_one(bundle, phantom, tmp_path):
    result = cli(bundle, "inference", cwd=tmp_path, dataset_dir=phantom, output_dir="2024_01")
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "MONAI reads --output_dir 2024_01 as 202401" in result.stderr
    assert not (tmp_path / "202401").exists()
