import json
import sys
from pathlib import Path

import monai.bundle
import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image

from tests.bundles.running import read_json, rows, run
from tests.bundles.sharing.commands import ussl
from ussl_monai.io import read_clip, read_mask


def exported(bundle, file):
    assert "differ from PyTorch's by at most" in ussl("export", bundle, "--output", file)
    assert "already exists" in ussl("export", bundle, "--output", file, fails=True)
    content = file.read_bytes()
    assert not [
        path for path in (sys.prefix, Path.cwd(), bundle.parent, '.py"') if str(path).encode() in content
    ]
    session = onnxruntime.InferenceSession(content)
    return session, session.get_modelmeta().custom_metadata_map


def test_the_lung_model_takes_any_batch_and_describes_itself(trained, tmp_path):
    session, about = exported(trained, tmp_path / "lung.onnx")
    card = read_json(trained / "models/model.json")
    assert (json.loads(about["preprocessing"]), about["threshold"]) == (card["preprocessing"], "0.5")
    assert json.loads(about["operating_points"]) == card["validation"]["rounded_points"]
    mmodes = (
        torch.rand(5, 1, *json.loads(about["input_size"]), generator=torch.Generator().manual_seed(0)) * 255
    )
    network = monai.bundle.load(trained.name, bundle_dir=trained.parent, device="cpu").eval()
    (probabilities,) = session.run(["probabilities"], {"image": mmodes.numpy()})
    assert probabilities == pytest.approx(network(mmodes).sigmoid().detach().numpy(), abs=1e-4)


def test_the_bone_models_metadata_is_enough_to_repeat_the_bundles_masks(bone, wrists, tmp_path):
    session, about = exported(bone, tmp_path / "bone.onnx")
    assert (about["mirror_in_graph"], json.loads(about["preprocessing"])["pad"]) == ("true", False)
    clip, size = read_clip(sweep := min(wrists.rglob("*.dcm"))), json.loads(about["input_size"])
    frames = np.array([Image.fromarray(frame).resize(size[::-1], Image.BILINEAR) for frame in clip.frames])
    (logits,) = session.run(["logits"], {"image": frames[:, None].astype(np.float32)})
    whole = torch.nn.functional.interpolate(torch.from_numpy(logits), clip.frames.shape[1:], mode="bilinear")
    ours = whole[:, 0].sigmoid().numpy() > float(about["threshold"])

    result = run(bone, "inference", dataset_dir=sweep, pictures=False)
    theirs = read_mask(result / rows(result / "predictions.csv")[0]["mask"], clip) > 0
    assert 0.001 < theirs.mean() < 0.999
    assert np.mean(ours != theirs) < 1e-5
