"""Round the loop with the real server."""

import shutil

import av
import numpy as np
import pytest
import requests
import SimpleITK as sitk

from tests.apps.label.slicer import on_grid, refused, serving
from tests.bundles.running import TINY, TINY_BONE, read_json, rows, run, write_rows
from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.io import read_clip
from ussl_monai.io.digest import digest_file


def flags(settings):
    return [f"--train={name}={value}" for name, value in settings.items() if name != "recipe"]


def contents(folder):
    return {file: digest_file(file) for file in folder.rglob("*") if file.is_file()}


def write_video(file, frames):
    with av.open(str(file), "w") as video:
        stream = video.add_stream("mpeg4", 20)
        stream.cctx.height, stream.cctx.width = frames.shape[1:]
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        video.mux(stream.encode())


def check_guards(slicer, image, outside):
    """`outside` is a real clip beside the studies folder, to which `link.dcm` points."""
    client, url = slicer.client, slicer.address
    for name in (str(outside), f"../{outside.name}", "link.dcm"):
        assert "not a readable clip" in refused(client.infer, "bone_segmentation", name, {})
        assert "not a readable clip" in refused(client.infer, "bone_segmentation", image, {"image": name})
        assert "not a readable clip" in refused(client.download_label, name, "final")
        assert "not a readable clip" in requests.get(f"{url}/datastore/image", {"image": name}).text
    assert "changes no studies" in refused(client.upload_image, str(outside), "new")
    assert "takes no uploads" in refused(client.create_session, str(outside))
    assert "changes no studies" in requests.delete(f"{url}/datastore/image", params={"id": image}).text
    assert "result_extension" in refused(client.infer, "bone_segmentation", image, {"result_extension": "/x"})
    for path in ("/proxy/dicom/qido/x", "/model/bone_segmentation", "/logs/", "/ohif/", "/session/x"):
        assert requests.get(url + path).status_code == 404
    pages = {"Origin": "http://page.invalid"}, {"Sec-Fetch-Site": "cross-site"}, {"Host": "page.invalid"}
    for headers in pages:
        for response in (
            requests.get(f"{url}/info/", headers=headers),
            requests.post(f"{url}/train/bone_segmentation", headers=headers),
        ):
            assert (response.status_code, "access-control-allow-origin" in response.headers) == (403, False)


def test_bone_from_no_model(wrists, tmp_path):
    studies, truth = tmp_path / "studies", {}
    for row in [row for row in rows(wrists / "manifest.csv") if row["label"]][:6:2]:
        name = f"{row['patient']}/a scan/IM0001"
        (studies / name).parent.mkdir(parents=True)
        shutil.copy(wrists / row["image"], studies / name)
        truth[name] = wrists / row["label"]
    outside = shutil.copy(next(wrists.glob("sweeps/*_1.dcm")), tmp_path / "outside.dcm")
    (studies / "link.dcm").symlink_to(outside)
    write_video(studies / "video.mp4", read_clip(outside).frames[::3])
    before, bundle = contents(studies), copy_bundle("bone_segmentation", tmp_path / "bundle")
    model, settings = bundle / "models/model.pt", TINY_BONE | {"epochs": 8, "learning_rate": 0.01}

    with serving(bundle, studies, tmp_path, *flags(settings)) as slicer:
        client, info = slicer.client, slicer.client.info()
        assert slicer.address.startswith("http://127.0.0.1:")
        assert (info["models"], info["labels"], "config" in info) == ({}, ["bone", "checked"], False)
        samples = [slicer.next_sample() for _ in range(4)]
        assert {sample["id"] for sample in samples} == {*truth, "video.mp4"}
        volumes = {sample["id"]: slicer.fetch(sample["id"]) for sample in samples}
        for sample in samples:
            served = sitk.GetArrayFromImage(sitk.ReadImage(sample["path"]))
            assert np.array_equal(served, read_clip(studies / sample["id"]).frames)
        first, second, third = truth
        assert "no model yet" in refused(slicer.infer, "bone_segmentation", first, volumes[first])
        slicer.submit(first, on_grid(truth[first], volumes[first]), volumes[first])
        assert "no validation patient" in refused(slicer.train)
        slicer.submit(second, on_grid(truth[second], volumes[second]), volumes[second])

        client.train_start("bone_segmentation", {})
        assert "running already" in refused(slicer.train)
        assert (client.train_stop()["status"], model.exists()) == ("STOPPED", False)
        task = slicer.train(learning_rate="$1 / 0")
        assert (task["status"], task["live"]) == ("DONE", True), task
        assert client.info()["train_stats"]["bone_segmentation"]["epoch"] == 8
        check_guards(slicer, first, outside)

        ranked = [slicer.next_sample() for _ in range(2)]
        assert {(sample["id"], sample["ranked"]) for sample in ranked} == {(third, 2), ("video.mp4", 2)}
        folder = run(bundle, "inference", dataset_dir=studies, pictures=False)
        masks = {row["image"]: folder / row["mask"] for row in rows(folder / "predictions.csv")}
        for name in ("video.mp4", third):
            proposal, _ = slicer.infer("bone_segmentation", name, volumes[name])
            assert 0 < proposal.mean() < 0.5
            assert np.array_equal(proposal, on_grid(masks[name], volumes[name]))
        assert "No frame" in refused(slicer.submit, third, proposal, volumes[third])
        wanted, edited = on_grid(truth[third], volumes[third]), proposal.copy()
        frames = wanted.any(axis=(1, 2))
        edited[frames] = wanted[frames]
        moved = (studies / third).rename(studies / "moved while open")
        assert "Corrected: frames" in slicer.submit(third, edited, volumes[third])
        moved.rename(studies / third)
        slicer.submit(third, edited, volumes[third])
        assert np.array_equal(slicer.infer("saved_label", third, volumes[third])[0], wanted)
        assert np.array_equal(on_grid(client.download_label(third, "final"), volumes[third]), wanted)

        for mask in bundle.glob("site/labels/*/label-*"):
            mask.write_bytes(b"damaged")
        task = slicer.train()
        assert (task["status"], "/label-" in task["result"], "\n" in task["result"]) == (
            "ERROR",
            True,
            False,
        )
    assert contents(studies) == before


def test_lung_from_a_trained_model(lung, phantom, tmp_path):
    studies, listed = shutil.copytree(phantom, tmp_path / "studies"), rows(phantom / "manifest.csv")
    splits = read_json(lung / "site/splits.json")["patients"]
    hidden = next(row for row in listed if splits.get(row["patient"]) == "test")
    write_rows(studies / "manifest.csv", [row | {"label": ""} if row is hidden else row for row in listed])
    few = write_rows(tmp_path / "few.csv", [row for row in listed if not row["label"]])
    folder = run(lung, "inference", dataset_dir=studies, manifest=few, pictures=False)
    expected = {row["image"]: row for row in rows(folder / "predictions.csv") if row["status"] == "ok"}
    by_doubt = sorted(expected, key=lambda name: abs(float(expected[name]["probability"]) - 0.5))

    with serving(lung, studies, tmp_path, *flags(TINY | {"init": "random"})) as slicer:
        assert slicer.client.info()["labels"] == ["sliding_present", "sliding_absent"]
        assert [slicer.next_sample()["id"] for _ in by_doubt] == by_doubt
        name = by_doubt[0]
        volume = slicer.fetch(name)
        proposal, params = slicer.infer("lung_sliding", name, volume)
        assert params["probability"] == pytest.approx(float(expected[name]["probability"]), abs=1e-6)
        assert params["prediction"] == expected[name]["prediction"]
        assert params["label_names"][f"sliding_{params['prediction']}"] == proposal.max()
        frames = sitk.GetArrayFromImage(volume)
        assert frames[proposal > 0].mean() > 1.5 * frames.mean()

        other, edited = 3 - proposal.max(), proposal.copy()
        line, columns = (np.flatnonzero(proposal[5].any(axis=axis)) for axis in (1, 0))
        x0, x1 = int(columns[0] + 3), int(columns[-1] - 3)
        edited[5, line, x0:x1] = other
        assert "Both segments" in refused(slicer.submit, name, edited, volume)
        edited[5][edited[5] != other] = 0
        slicer.submit(name, edited, volume)
        assert "only the model's guess" in refused(slicer.submit, name, proposal, volume)

        assert slicer.next_sample("test")["id"] == hidden["image"]
        assert "test set" in refused(slicer.infer, "lung_sliding", hidden["image"], volume)

        model = lung / "models/model.pt"
        old, task = digest_file(model), slicer.train(max_epochs=1)
        assert task["status"] == "DONE", task
        new, before = map(read_json(lung / "runs/label/result.json").get, ("new", "old"))
        wins = (new["auc"], new["accuracy"]) >= (before["auc"], before["accuracy"])
        assert task["live"] == wins == (digest_file(model) != old)
        assert old in map(digest_file, lung.glob("models/**/*.pt"))
        assert task["result"] in slicer.client.info()["name"]
        trained = next(row for row in rows(lung / "runs/label/manifest.csv") if row["image"] == name)
        assert trained["label"] == ("present", "absent")[other - 1]
        assert (int(trained["pleura_x0"]), int(trained["pleura_x1"]), trained["split"]) in [
            (x0, x1, "train"),
            (x0, x1, "val"),
        ]
        assert read_json(next(lung.glob("runs/train-*/run.json")))["settings"]["recipe"] == "fast"

        # A model installed by anyone is served at once.
        run(lung, "train", dataset_dir=phantom, init="random", **TINY | {"epochs": 1, "seed": 1})
        again = slicer.infer("lung_sliding", name, volume)[1]
        assert again["model"] == digest_file(model)[:12]
        assert again["probability"] != params["probability"]
