import shutil
from pathlib import Path
from statistics import fmean

import av
import monai.bundle
import nibabel
import numpy as np
import pytest
import torch
from PIL import Image
from skimage.filters import threshold_otsu

from tests.bundles.running import (
    SHORT_BONE,
    TINY_BONE,
    cli,
    curve,
    events,
    read_json,
    rows,
    run,
    weights,
    write_rows,
)
from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.io import read_clip, read_mask, write_mask
from ussl_monai.io.errors import short_message
from ussl_monai.networks import TransUNet


@pytest.fixture(scope="module")
def trained(wrists, tmp_path_factory):
    """Taken through all four stages by the real command line."""
    bundle = copy_bundle("bone_segmentation", tmp_path_factory.mktemp("site") / "bone")
    stages = {
        "pretrain": TINY_BONE,
        "train": SHORT_BONE | {"epochs": 20, "learning_rate": 0.01},
        "evaluate": {},
        "inference": {},
    }
    for stage, settings in stages.items():
        result = cli(bundle, stage, dataset_dir=wrists, output_dir=bundle / "runs" / stage, **settings)
        assert result.returncode == 0, result.stderr
    return bundle


@pytest.fixture
def blank(tmp_path):
    return copy_bundle("bone_segmentation", tmp_path / "blank")


def labelled_frames(wrists, images):
    """Each labelled frame of the given sweeps, found without the package's transforms."""
    for row in rows(wrists / "manifest.csv"):
        if row["image"] in images and row["label"]:
            mask = np.asanyarray(nibabel.load(wrists / row["label"]).dataobj).T
            for frame in {
                *np.flatnonzero(mask.any(axis=(1, 2))),
                *(int(n) - 1 for n in row["empty_frames"].split()),
            }:
                yield row["image"], frame, mask[frame] > 0


def images_of(trained, split):
    return {row["image"] for row in rows(trained / "runs/train/split.csv") if row["split"] == split}


def test_pretraining_takes_every_tenth_frame_of_training_patients(trained, wrists):
    expected = sum(
        len(read_clip(wrists / image).frames[::10])
        for image in {
            row["image"] for row in rows(trained / "runs/pretrain/split.csv") if row["split"] == "train"
        }
    )
    assert read_json(trained / "runs/pretrain/run.json")["counts"]["train"]["frames"] == expected
    tags = events(trained / "runs/pretrain").Tags()
    assert ("cosine_similarity" in tags["scalars"], tags["images"]) == (True, ["reconstructions"])


def test_only_labelled_frames_train(trained, wrists):
    counts = read_json(trained / "runs/train/run.json")["counts"]
    for split in ("train", "val"):
        assert counts[split]["frames"] == len(list(labelled_frames(wrists, images_of(trained, split))))


def test_the_scores_follow_from_the_masks_that_inference_writes(trained, wrists):
    folder = trained / "runs/inference"
    masks = {row["image"]: folder / row["mask"] for row in rows(folder / "predictions.csv")}
    dices, empty = [], []
    for image, frame, truth in labelled_frames(wrists, images_of(trained, "test")):
        predicted = np.asanyarray(nibabel.load(masks[image]).dataobj).T[frame] > 0
        if total := predicted.sum() + truth.sum():
            dices.append(2 * (predicted & truth).sum() / total)
        if not truth.any():
            empty.append(predicted.any())
    metrics = read_json(trained / "runs/evaluate/metrics.json")
    assert metrics["dice"] == pytest.approx(fmean(dices))
    assert metrics["dice"] > 0.4
    assert metrics["empty_images"] == {"images": len(empty), "false_positives": sum(empty)}
    assert (metrics["phantom"], metrics["surface_distance_px"]) == (True, None)
    assert 0 < metrics["surface_distance_mm"]["mean"] < metrics["surface_distance_mm"]["hausdorff_95"]


@pytest.mark.parametrize("workflow_type", ["train", "inference"])
def test_monai_bundle_load_builds_the_trained_size(trained, workflow_type):
    network = monai.bundle.load(trained.name, bundle_dir=trained.parent, workflow_type=workflow_type)
    stored = weights(trained / "models/model.pt")
    assert network.state_dict().keys() == stored.keys()
    assert all(torch.equal(value.cpu(), stored[name]) for name, value in network.state_dict().items())


def test_the_stored_threshold_is_otsus_on_the_pooled_validation_maps(trained, wrists):
    network = monai.bundle.load(trained.name, bundle_dir=trained.parent, device="cpu").eval()
    frames = [
        np.array(Image.fromarray(read_clip(wrists / image).frames[frame]).resize((64, 48), Image.BILINEAR))
        for image, frame, _ in labelled_frames(wrists, images_of(trained, "val"))
    ]
    images = torch.tensor(np.array(frames))[:, None].float()
    with torch.no_grad():
        maps = ((network(images) + network(images.flip(-1)).flip(-1)) / 2).sigmoid()
    assert network.threshold != 0.5
    assert network.threshold == pytest.approx(threshold_otsu(maps.numpy().ravel()), abs=0.01)


@pytest.mark.parametrize(
    ("settings", "moved"),
    [
        ({"method": "mae", "embedding": "vit", "reconstruction_loss": "mse"}, ["encoder.transformer"]),
        ({"method": "mae", "embedding": "resnet", "reconstruction_loss": "mse"}, ["encoder"]),
        ({"method": "mae", "embedding": "vit"}, ["encoder.transformer"]),
        ({"method": "mae", "embedding": "resnet"}, ["encoder"]),
        ({"method": "simmim"}, ["encoder", "decoder"]),
    ],
    ids=["B", "C", "D", "E", "SimMIM"],
)
def test_exactly_the_intended_weights_reach_fine_tuning(bundle, wrists, settings, moved):
    result = run(bundle, "pretrain", dataset_dir=wrists, **SHORT_BONE, init="model", epochs=3, **settings)
    losses = curve(result, "train_loss")
    assert losses[-1] < losses[0]
    config = str(bundle / "configs/train.json")
    workflow = monai.bundle.create_workflow(config_file=config, dataset_dir=wrists, device="cpu")
    untrained = {name: value.clone() for name, value in workflow.network_def.named_parameters()}
    before, pretrained = weights(bundle / "models/model.pt"), weights(result / "pretrained.pt")
    for name, value in workflow.parser.get_parsed_content("network").named_parameters():
        if name.startswith(tuple(moved)):
            assert torch.equal(value, pretrained[name]) and not torch.equal(value, before[name]), name
        else:
            assert torch.equal(value, before[name] if name.startswith("encoder") else untrained[name]), name


def test_the_bundle_is_found_when_a_program_asks_the_parser_first(blank):
    workflow = monai.bundle.create_workflow(config_file=str(blank / "configs/train.json"))
    assert workflow.parser.get_parsed_content("models_dir") == str(blank.resolve() / "models")


def test_the_paper_recipe_builds_the_papers_network(blank):
    workflow = monai.bundle.create_workflow(config_file=str(blank / "configs/train.json"))
    with torch.device("meta"):
        assert workflow.network_def.arguments == TransUNet().arguments


def test_separate_classes_keep_their_names_and_values(blank, wrists, tmp_path):
    table = [row for row in rows(wrists / "manifest.csv") if row["label"]]
    for index, row in enumerate(table):
        clip = read_clip(wrists / row["image"])
        mask = 2 * read_mask(wrists / row["label"], clip)
        painted = mask.any(axis=(1, 2))
        mask[painted, -30:], mask[painted, :4] = 5, 9
        row["label"] = tmp_path / f"{index}.nii.gz"
        write_mask(row["label"], mask.astype(np.uint8), clip)
    names = tmp_path / "labels.txt"
    names.write_text(
        "".join(f'{n} 255 0 0 1 1 1 "{name}"\n' for n, name in {2: "Bone", 5: "Depths", 9: "Gel"}.items())
    )
    data = {"dataset_dir": wrists, "manifest": write_rows(tmp_path / "m.csv", table)}
    classes = {"separate_classes": True, "labels": ["bone", 5], "label_descriptions": names}
    run(
        blank,
        "train",
        **data,
        **classes,
        **TINY_BONE
        | {
            "epochs": 20,
            "learning_rate": 0.01,
            "train#augment": None,
            "sizes#fast#decoder_channels": [16] * 3,
        },
    )
    run(blank, "train", **data, **SHORT_BONE, init="model", epochs=1, learning_rate=1e-6)
    result = run(blank, "evaluate", **data)
    assert list(read_json(result / "metrics.json")["by_class"]) == ["Bone", "Depths"]
    written = [
        np.asanyarray(nibabel.load(result / row["mask"]).dataobj) for row in rows(result / "predictions.csv")
    ]
    assert set(np.unique(np.concatenate(written, axis=2))) == {0, 2, 5}
    assert (
        monai.bundle.load(blank.name, bundle_dir=tmp_path, device="cpu")(torch.zeros(1, 1, 48, 64)).shape[1]
        == 3
    )


def test_stills_get_pngs_and_video_gets_a_volume_to_open(bundle, wrists, tmp_path):
    frames, data = read_clip(next(wrists.rglob("*.dcm"))).frames, tmp_path / "data"
    (data / "a").mkdir(parents=True)
    Image.fromarray(frames[len(frames) // 2, :151, :203]).save(data / "a/still.png")
    with av.open(data / "sweep.avi", "w") as video:
        stream = video.add_stream(
            "rawvideo", rate=20, width=frames.shape[2], height=frames.shape[1], pix_fmt="gray"
        )
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
    result = run(bundle, "inference", dataset_dir=data)
    still, sweep = rows(result / "predictions.csv")
    mask = np.array(Image.open(result / still["mask"]))
    assert (still["mask"], mask.shape, set(np.unique(mask))) == (
        "masks/a/still.png.png",
        (151, 203),
        {0, 255},
    )
    volume, labels = (nibabel.load(result / sweep[name]) for name in ("volume", "mask"))
    assert np.array_equal(np.asanyarray(volume.dataobj).T, read_clip(data / "sweep.avi").frames)
    assert (labels.shape, labels.affine.tolist()) == (volume.shape, volume.affine.tolist())
    assert (result / sweep["picture"]).is_file()


def test_stills_that_share_a_batch_get_the_masks_that_they_get_alone(bundle, wrists, tmp_path):
    source, data = next(wrists.rglob("*.dcm")), tmp_path / "data"
    data.mkdir()
    for index, frame in enumerate(read_clip(source).frames[10:24:2]):
        Image.fromarray(frame[: 200 - 8 * index]).save(data / f"{index}.png")
    shutil.copy(source, data / "4_sweep.dcm")
    together, alone = (run(bundle, "inference", dataset_dir=data, batch_size=size) for size in (3, 1))
    table = rows(together / "predictions.csv")
    assert [row["image"] for row in table] == sorted(file.name for file in data.iterdir())
    for row in table:
        clip = read_clip(data / row["image"])
        shared, own = (read_mask(result / row["mask"], clip) for result in (together, alone))
        assert np.count_nonzero(shared != own) < 0.01 * np.count_nonzero(own)


def test_a_repeated_run_keeps_a_corrected_mask(bundle, wrists):
    source = next(wrists.rglob("*.dcm"))
    result, clip = run(bundle, "inference", dataset_dir=source), read_clip(source)
    file = result / rows(result / "predictions.csv")[0]["mask"]
    again = {"config_file": str(bundle / "configs/inference.json"), "dataset_dir": str(source)}
    monai.bundle.run(**again)
    assert not (result / "previous").exists()
    corrected = 1 - read_mask(file, clip)
    write_mask(file, corrected, clip)
    monai.bundle.run(**again)
    (kept,) = result.glob("previous/*/masks/*")
    assert np.array_equal(read_mask(kept, clip), corrected)


def test_a_changed_mask_is_read_again(bundle, wrists, tmp_path):
    data = shutil.copytree(wrists, tmp_path / "data")
    before = read_json(run(bundle, "train", dataset_dir=data, **SHORT_BONE, epochs=1) / "run.json")["counts"]
    for row in rows(data / "manifest.csv"):
        if row["label"]:
            clip = read_clip(data / row["image"])
            mask = read_mask(data / row["label"], clip)
            mask[mask.any(axis=(1, 2)).argmax()] = 0
            write_mask(data / row["label"], mask, clip)
    after = read_json(run(bundle, "train", dataset_dir=data, **SHORT_BONE, epochs=1) / "run.json")["counts"]
    assert after["train"]["frames"] == before["train"]["frames"] - before["train"]["clips"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"image_size": [100, 100]}, "multiples of 16"),
        ({"separate_classes": True}, "need --labels"),
        ({"labels": "radius"}, "need --label_descriptions"),
        ({"labels": 4}, "No training frame has 'label 4'"),
    ],
)
def test_a_mistake_is_named(bundle, wrists, settings, message):
    with pytest.raises(RuntimeError) as caught:
        run(bundle, "train", dataset_dir=wrists, **SHORT_BONE, epochs=1, **settings)
    assert message in short_message(caught.value)


@pytest.mark.parametrize(
    ("stage", "kind"),
    [("pretrain", "train"), ("train", "train"), ("evaluate", "infer"), ("inference", "infer")],
)
def test_configs_have_the_properties_that_monai_requires(bundle, wrists, stage, kind):
    config, init = str(bundle / f"configs/{stage}.json"), {"init": "pretrained"} if kind == "train" else {}
    workflow = monai.bundle.create_workflow(
        config_file=config, workflow_type=kind, dataset_dir=wrists, **init
    )
    assert workflow.check_properties() == []


def test_a_batch_with_a_missing_file_a_doppler_capture_and_a_dicom_still(bundle, tmp_path):
    cases = Path(__file__).parents[1] / "io/cases/dicom"
    names = ["gone.dcm", "spacing_doppler_first.dcm", "one_frame.dcm"]
    manifest, out = write_rows(tmp_path / "m.csv", [{"image": name} for name in names]), tmp_path / "out"
    with pytest.raises(RuntimeError) as caught:
        run(bundle, "inference", dataset_dir=cases, manifest=manifest, output_dir=out)
    assert "1 of 3 files cannot be read" in short_message(caught.value)
    gone, doppler, still = rows(out / "predictions.csv")
    assert (gone["status"], "not found" in gone["reason"]) == ("unreadable", True)
    assert (doppler["status"], doppler["reason"]) == (
        "skipped",
        "not B-mode cine: a spectral Doppler capture",
    )
    assert still["mask"] == "masks/one_frame.dcm.nii.gz"
    assert read_mask(out / still["mask"], read_clip(cases / "one_frame.dcm")).shape == (1, 48, 80)
