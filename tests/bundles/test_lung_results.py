import shutil
from statistics import fmean

import monai.bundle
import pydicom
import pytest
import torch
from PIL import Image
from sklearn.metrics import recall_score, roc_auc_score

from tests.bundles.running import cli, read_json, rows, run, weights
from ussl_monai.phantom import write_lung_dataset


def probabilities(folder):
    return {row["image"]: float(row["probability"]) for row in rows(folder / "predictions.csv")}


def test_evaluation_and_inference_agree_on_the_test_split(trained):
    evaluated, inferred = (next(trained.glob(f"runs/{stage}-*")) for stage in ("evaluate", "inference"))
    test = {row["image"] for row in rows(evaluated / "split.csv") if row["split"] == "test"}
    expected = {image: value for image, value in probabilities(inferred).items() if image in test}
    assert probabilities(evaluated) == pytest.approx(expected, abs=1e-5)
    assert max(expected.values()) - min(expected.values()) > 1e-3
    assert not (inferred / "pictures").exists()


def test_an_outside_sets_scores_follow_from_its_predictions(bundle, tmp_path):
    manifest = write_lung_dataset(tmp_path / "outside", patients=8, unlabelled_patients=1, seed=8)
    result = run(bundle, "evaluate", dataset_dir=manifest.parent, split="all")
    metrics, absent = (
        read_json(result / "metrics.json"),
        {r["image"]: r["label"] == "absent" for r in rows(manifest)},
    )
    for level, table in (("by_clip", "predictions.csv"), ("by_segment", "segments.csv")):
        scored = [row for row in rows(result / table) if row["status"] == "ok"]
        truth, called = (
            [absent[row["image"]] for row in scored],
            [row["prediction"] != "present" for row in scored],
        )
        assert metrics[level]["auc"] == pytest.approx(
            roc_auc_score(truth, [float(r["probability"]) for r in scored])
        )
        assert metrics[level]["sensitivity"] == pytest.approx(recall_score(truth, called))
    assert (metrics["auc"], metrics["phantom"]) == (metrics["by_clip"]["auc"], True)
    assert [row["reason"] for row in rows(result / "skipped.csv")] == ["no label"] * 2
    for clip in rows(result / "predictions.csv"):
        if own := [
            float(r["probability"]) for r in rows(result / "segments.csv") if r["image"] == clip["image"]
        ]:
            assert float(clip["probability"]) == pytest.approx(fmean(own))


def test_split_all_scores_no_patient_whom_the_model_has_met(bundle, trained, phantom):
    result = run(bundle, "evaluate", dataset_dir=phantom, split="all")
    scored = {row["image"] for row in rows(result / "predictions.csv") if row["status"] == "ok"}
    assert scored == set(probabilities(next(trained.glob("runs/evaluate-*"))))


def test_a_messy_folder_gets_a_row_for_each_input_and_a_failing_exit(bundle, phantom, tmp_path):
    data, out, source = tmp_path / "data", tmp_path / "out", next(phantom.rglob("*.dcm"))
    (data / "ward é").mkdir(parents=True)
    shutil.copy(source, data / "ward é" / "IM $^$1")
    (data / "cut.dcm").write_bytes(source.read_bytes()[:9000])
    (data / "notes.txt").write_text("not a clip")
    short = pydicom.dcmread(source)
    short.FrameTime = 5
    short.save_as(data / "short.dcm")

    result = cli(bundle, "inference", dataset_dir=data, output_dir=out)
    assert result.returncode == 1
    assert "1 of 3 files cannot be read" in result.stderr
    assert "Traceback" not in result.stderr
    cut, skipped, good = rows(out / "predictions.csv")
    assert [row["status"] for row in (cut, skipped, good)] == ["unreadable", "skipped", "ok"]
    assert (skipped["probability"], skipped["prediction"], skipped["reason"][:9]) == ("", "", "under 3 s")
    assert good["picture"] == "pictures/ward é/IM $^$1.png"
    assert Image.open(out / good["picture"]).width > 1000
    assert "phantom" in good["task"]
    assert {row["image"] for row in rows(out / "skipped.csv")} == {"cut.dcm", "short.dcm", "notes.txt"}


def test_clips_that_share_a_pass_get_their_own_probabilities_under_any_inferer(bundle, phantom):
    alone = probabilities(run(bundle, "inference", dataset_dir=phantom, batch_size=1))
    shared = run(bundle, "inference", dataset_dir=phantom, inferer={"_target_": "SimpleInferer"})
    assert probabilities(shared) == pytest.approx(alone, abs=1e-5)
    assert max(alone.values()) - min(alone.values()) > 1e-3


def test_overriding_the_extraction_changes_the_result_and_the_cache_key(bundle, phantom):
    plain = run(bundle, "evaluate", dataset_dir=phantom)
    assert len(list(bundle.glob("cache/segments/*"))) == 1
    changed = run(bundle, "evaluate", dataset_dir=phantom, **{"extraction#segment_s": 2})
    assert len(list(bundle.glob("cache/segments/*"))) == 2
    assert probabilities(changed) != pytest.approx(probabilities(plain), abs=1e-4)


@pytest.mark.parametrize("workflow_type", ["train", "inference"])
def test_monai_bundle_load_returns_the_trained_network(trained, workflow_type):
    network = monai.bundle.load(trained.name, bundle_dir=trained.parent, workflow_type=workflow_type)
    stored = weights(trained / "models/model.pt")
    assert network.state_dict().keys() == stored.keys()
    assert all(torch.equal(value.cpu(), stored[name]) for name, value in network.state_dict().items())


def test_the_loaded_network_gives_the_bundles_probability(bundle, phantom):
    clip = next(phantom.rglob("*.dcm"))
    (first, *_) = rows(run(bundle, "inference", dataset_dir=clip, pictures=False) / "segments.csv")
    workflow = monai.bundle.ConfigWorkflow(str(bundle / "configs/inference.json"), workflow_type="inference")
    workflow.initialize()
    mmode = torch.from_numpy(workflow.preprocessing({"image": clip})["image"][:1, None]).float()
    network = monai.bundle.load(bundle.name, bundle_dir=bundle.parent, device="cpu").eval()
    assert first["image"] == clip.name
    assert network(mmode).sigmoid().item() == pytest.approx(float(first["probability"]), abs=1e-4)


@pytest.mark.parametrize(
    ("stage", "kind"),
    [("pretrain", "train"), ("train", "train"), ("evaluate", "infer"), ("inference", "infer")],
)
def test_configs_have_the_properties_that_monai_requires(bundle, phantom, stage, kind):
    config, init = str(bundle / f"configs/{stage}.json"), {"init": "random"} if kind == "train" else {}
    workflow = monai.bundle.create_workflow(
        config_file=config, workflow_type=kind, dataset_dir=phantom, **init
    )
    assert workflow.check_properties() == []
