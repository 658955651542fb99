import shutil
from collections import Counter
from pathlib import Path

import openpyxl
import pytest

from tests.apps.study.running import LUNG, study, write_plan
from tests.bundles.running import rows, write_rows
from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.apps.study.design import design
from ussl_monai.apps.study.plan import read_plan
from ussl_monai.apps.study.shipped import PLANS
from ussl_monai.io.atomic import write_json

# Pretrainings and cells, counted from the papers' tables, with their baselines.
SIZES = {
    "bone_quick": (1, 6),
    "bone_table2": (5, 6),
    "lung_figure5": (2, 20),
    "lung_quick": (1, 6),
    "lung_table2": (12, 14),
    "lung_table3": (6, 16),
    "lung_table4": (4, 6),
    "lung_table5": (6, 7),
}


def designed(plan, **overrides):
    output = plan.parent / "out"
    return design(read_plan(plan, {}, overrides), output, output / "cache", download=False)


@pytest.mark.parametrize("name", PLANS)
def test_a_copy_of_each_shipped_plan_passes_the_checks(name, phantom, wrists, tmp_path):
    (copy := tmp_path / "mine.yaml").write_text(study(name, "--show"))
    data = phantom if name.startswith("lung") else wrists
    options = ["--outside", data] * ("outside" in copy.read_text()) + ["--set", "recipe=fast", "--dry-run"]
    printed = study(copy, "--dataset_dir", data, "--output", tmp_path / "out", *options)
    assert "({} pretrain, {} train,".format(*SIZES[name]) in printed
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"seed": 3}, "Did you mean seeds?"),
        ({"seeds": [1, 1]}, "different seeds"),
        ({"settings": {"epoch": 3}}, "Did you mean epochs?"),
        ({"settings": {"trian.epochs": 3}}, "Did you mean train?"),
        ({"settings": {"recipes#fast#epoch": 3}}, "Did you mean epochs?"),
        ({"settings": {"output_dir": "x"}}, "Use --output"),
        ({"settings": LUNG | {"extraction#kep": 1}}, "'kep'"),
        ({"settings": LUNG | {"pretrain": {"mmode_size": [64, 64]}}}, "another mmode_size than its baseline"),
        ({"settings": LUNG | {"label_column": "b_lines", "positive_label": "yes"}}, "no column is named"),
        ({"arms": [{"method": ["none", "simclear"]}]}, "Choose barlow_twins or simclr"),
        ({"arms": [{"method": ["none", "simclr"], "label_fraction": [1, 10]}]}, "up to 1"),
        ({"arms": [{"method": "none"}, {"method": "simclr", "mode": "linear"}]}, "linear has no baseline"),
        ({"arms": [{"method": "none"}]}, "No arm is pretrained"),
        ({"arms": [{"method": ["none", "simclr"], "patient_from": ["file", "folder"]}]}, "the same for all"),
        ({"dataset_dir": "nowhere"}, "no such file or folder"),
        ({"outside": "required"}, "--outside"),
        ({"folds": 15}, "14 labelled patients cannot fill 15 folds"),
        ({"folds": 3, "split": "val"}, "Tune without --folds"),
        ({"table": {"show": ["dice"]}}, "has 'dice'"),
    ],
)
def test_a_mistake_is_refused_in_a_line_before_anything_is_written(keys, message, phantom, tmp_path):
    printed = study(write_plan(tmp_path, phantom, **keys), "--output", tmp_path / "out", code=1)
    assert message in printed
    assert len(printed.strip().splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_values_mean_what_they_say_and_the_command_line_wins(phantom, tmp_path):
    shutil.copytree(phantom, tmp_path / "data")
    manifest = tmp_path / "data/manifest.csv"
    manifest.write_text(manifest.read_text().replace("absent", "yes").replace("present", "no"))
    (plan := tmp_path / "plan.yaml").write_text(
        "bundle: lung_sliding\ndataset_dir: data\narms: [{method: [none, simclr]}]\n"
        "settings: {positive_label: yes, learning_rate: 1e-3, train.epochs: 5, epochs: 7, batch_size: 4}"
    )
    cell = designed(plan, **{"pretrain.batch_size": 8}).cells[1]
    assert (cell.train.settings["positive_label"], cell.train.settings["learning_rate"]) == ("yes", 0.001)
    stages = [(job.settings["epochs"], job.settings["batch_size"]) for job in (cell.pretrain, cell.train)]
    assert stages == [(7, 8), (5, 4)]


@pytest.mark.parametrize(("shared", "pretrainings"), [(False, 3), (True, 1)])
def test_cells_share_a_pretraining_and_seeds_only_if_asked(shared, pretrainings, phantom, tmp_path):
    arms = [{"method": ["none", "simclr"], "label_fraction": [0.5, 1]}]
    cells = designed(write_plan(tmp_path, phantom, arms=arms, seeds=3, share_pretraining=shared)).cells
    assert Counter(cell.pretrain for cell in cells if cell.pretrain).most_common()[-1][1] == 6 // pretrainings
    assert len({cell.train for cell in cells}) == 12


def test_folds_test_each_patient_once_and_keep_a_copied_clip_together(phantom, tmp_path):
    data = shutil.copytree(phantom, tmp_path / "data")
    listed = rows(data / "manifest.csv")
    shutil.copy(data / listed[0]["image"], data / "=copy.dcm")
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["image", "label", "patient", "split"])
    for row in [*listed, listed[0] | {"image": "./=copy.dcm", "patient": "someone else"}]:
        sheet.append([row["image"], row["label"], row["patient"], "train"])
    book.save(tmp_path / "list.xlsx")

    tested = Counter()
    for copy in designed(write_plan(tmp_path, data, manifest="list.xlsx", folds=3)).copies:
        split = {case.image: case.split for case in copy.splits.cases}
        assert split["=copy.dcm"] == split[listed[0]["image"]]
        assert len({(row["patient"], split[row["image"]]) for row in listed}) == 16
        assert {split[row["image"]] for row in listed if not row["label"]} == {"train"}
        assert len({(row["label"], split[row["image"]]) for row in listed if row["label"]}) == 6
        tested.update(image for image in split if split[image] == "test")
    assert tested == Counter(["=copy.dcm", *(row["image"] for row in listed if row["label"])])


def test_an_unlabelled_clip_of_an_unknown_patient_is_refused(phantom, tmp_path):
    data = shutil.copytree(phantom, tmp_path / "data")
    shutil.copy(Path(__file__).parents[2] / "io/cases/video/h264.mp4", data)
    listed = rows(data / "manifest.csv")
    write_rows(data / "manifest.csv", [*listed, {"image": "h264.mp4"}])
    printed = study(write_plan(tmp_path, data), "--output", tmp_path / "out", code=1)
    assert "Cannot tell the patient of clips such as h264.mp4" in printed


def test_an_own_bundles_patients_stay_where_they_are_and_its_edits_count(phantom, tmp_path):
    before = designed(write_plan(tmp_path, phantom)).copies[0].splits
    moved = {case.patient: "test" for case in before.of("train", labelled=True)[:4]}
    bundle = copy_bundle("lung_sliding", tmp_path / "mine")
    write_json(bundle / "site/splits.json", {"format_version": 1, "patients": moved, "marks": {}})
    files = {file: file.read_bytes() for file in bundle.rglob("*") if file.is_file()}

    copy = designed(plan := write_plan(tmp_path, phantom, bundle="mine")).copies[0]
    assert moved.keys() <= {case.patient for case in copy.splits.of("test")}
    assert files == {file: file.read_bytes() for file in bundle.rglob("*") if file.is_file()}
    config = bundle / "configs/train.json"
    config.write_text(config.read_text().replace('"oversample": 4', '"oversample": 2'))
    assert designed(plan).copies[0].folder != copy.folder
