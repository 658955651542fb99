"""Write a sample of today's stored formats, for tests/formats to open in every later release.

    python scripts/make_format_sample.py tests/formats/NAME.tar.xz

Add a sample when a format changes, and never replace a released one. Its data is noise with squares in it.
"""

import argparse
import os
import shutil
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import monai.bundle
import numpy as np
import torch
from PIL import Image

from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.engines import Reseed
from ussl_monai.io.atomic import write_json
from ussl_monai.networks import EfficientNetEncoder, MModeClassifier, StoredModel, TransUNet
from ussl_monai.networks.weights import save_weights
from ussl_monai.phantom import write_lung_dataset

NETWORK = {"backbone": "test_efficientnet.r160_in1k", "width": 8, "layers": 1, "heads": 2, "bridge": 8}
NETWORK |= {"decoder_channels": [8, 8, 4], "grid": [2, 2]}
BONE = {"recipe": "fast", "recipes#fast#epoch_size": 16, "sizes#fast": NETWORK, "image_size": [32, 32]}
# Only the decoder learns from labels, so that the copies of the backbone compress to one.
TRAINED = BONE | {"parameters#model": "$@network.decoder"}
STOPPED = TRAINED | {"epochs": 4, "seed": 1, "recipes#fast#select_after": 0}


def run(bundle: Path, stage: str, data: Path, **settings: object) -> None:
    monai.bundle.run(config_file=str(bundle / f"configs/{stage}.json"), dataset_dir=str(data), **settings)


def write_squares(folder: Path) -> Path:
    random, lines = np.random.default_rng(0), ["image,label,patient"]
    folder.mkdir(parents=True)
    for index in range(10):
        mask = np.zeros((32, 32), np.uint8)
        mask[index : index + 12, 2 * index : 2 * index + 12] = 1
        Image.fromarray(random.integers(100, size=mask.shape, dtype=np.uint8) + 150 * mask).save(
            folder / f"{index}.png"
        )
        Image.fromarray(mask).save(folder / f"{index}_mask.png")
        lines.append(f"{index}.png,{index}_mask.png,square {index}")
    (folder / "manifest.csv").write_text("\n".join(lines) + "\n")
    return folder


def make_bone(root: Path) -> torch.nn.Module:
    """A pretrained and trained bundle, with another training run stopped after its second epoch."""
    data, bundle = write_squares(root / "squares"), copy_bundle("bone_segmentation", root / "bone")
    run(bundle, "pretrain", data, init="random", epochs=1, **BONE)
    run(bundle, "train", data, epochs=10, learning_rate=0.01, **TRAINED)
    shutil.rmtree(bundle / "runs")

    reseed = Reseed.__call__

    def stop_in_third(handler: Reseed, engine) -> None:
        if engine.state.epoch == 3:
            raise KeyboardInterrupt
        reseed(handler, engine)

    with patch.object(Reseed, "__call__", stop_in_third), suppress(KeyboardInterrupt):
        run(bundle, "train", data, **STOPPED)
    write_json(root / "stopped.json", STOPPED)
    model = StoredModel.open(bundle / "models/model.pt", "bone_segmentation")
    network = TransUNet(**NETWORK)
    model.load_into(network)
    return network


def make_lung(root: Path, scratch: Path, images: torch.Tensor) -> torch.nn.Module:
    """A trained model whose large tensors then repeat their first values, so that 11 MB compress."""
    write_lung_dataset(scratch / "phantom", patients=14, seed=7)
    bundle = copy_bundle("lung_sliding", scratch / "lung")
    run(bundle, "train", scratch / "phantom", init="random", epochs=1, mmode_size=[32, 32])
    models = shutil.copytree(bundle / "models", root / "lung/models")
    network = MModeClassifier(EfficientNetEncoder())
    StoredModel.open(models / "model.pt", "lung_sliding").load_into(network)
    with torch.no_grad():
        network.head.weight.normal_()
        for values in network.parameters():
            values.copy_(torch.from_numpy(np.resize(values.flatten()[:61].half().numpy(), values.shape)))
        for _ in range(30):
            network(images)
        for values in network.buffers():
            values.copy_(values.bfloat16())
    save_weights(models / "model.pt", network)
    return network


def leave_out(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    name = Path(member.name).name
    if name in ("cache", "tensorboard", "docs", "LICENSE") or name.endswith(".lock"):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    output = parser.parse_args().output
    with tempfile.TemporaryDirectory() as folder:
        scratch, root = Path(folder), Path(folder) / "sample"
        os.environ["XDG_STATE_HOME"] = folder
        images = (255 * torch.rand(8, 1, 32, 32, generator=torch.Generator().manual_seed(0))).round()
        networks = {"bone": make_bone(root), "lung": make_lung(root, scratch, images)}
        with torch.no_grad():
            logits = {name: network.eval()(images[:3]) for name, network in networks.items()}
        torch.save({"images": images[:3].clone(), **logits}, root / "expected.pt")
        with tarfile.open(output, "x:xz") as archive:
            archive.add(root, "sample", filter=leave_out)


if __name__ == "__main__":
    main()
