"""Run models A to E and SimMIM of the bone paper at its own size for a few steps, on the wrist phantom.

For each it prints the losses, and which modules pretraining changed. Every step sees the same two
frames, so that so few steps can show a falling loss.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import monai.bundle
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.phantom import write_wrist_dataset

MODELS = {
    "A": None,
    "B": {"embedding": "vit", "reconstruction_loss": "mse"},
    "C": {"embedding": "resnet", "reconstruction_loss": "mse"},
    "D": {"embedding": "vit", "reconstruction_loss": "rmse_mae"},
    "E": {"embedding": "resnet", "reconstruction_loss": "rmse_mae"},
    "SimMIM": {"method": "simmim"},
}


def run(
    bundle: Path, stage: str, **settings: object
) -> tuple[str, dict[str, torch.Tensor], dict[str, torch.Tensor]]:
    """The first and last loss, and the weights before and after."""
    config, out = str(bundle / f"configs/{stage}.json"), bundle / stage
    workflow = monai.bundle.create_workflow(config_file=config, output_dir=str(out), device="cpu", **settings)
    network = workflow.parser.get_parsed_content("network")
    before = {name: value.clone() for name, value in network.state_dict().items()}
    workflow.run()
    losses = EventAccumulator(str(out / "tensorboard" / stage)).Reload().Scalars("train_loss")
    return f"{losses[0].value:.3f} to {losses[-1].value:.3f}", before, network.state_dict()


def modules(names: list[str]) -> list[str]:
    return sorted({".".join(name.split(".")[: 2 if name.startswith("encoder") else 1]) for name in names})


def same(a: dict[str, torch.Tensor], b: dict[str, torch.Tensor], name: str) -> bool:
    return name in a and torch.equal(a[name], b[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--init", default="imagenet")
    parser.add_argument("--steps", type=int, default=4)
    args = parser.parse_args()

    lines = []
    with tempfile.TemporaryDirectory() as scratch:
        manifest = write_wrist_dataset(Path(scratch) / "data", patients=3, sweeps_per_patient=1)
        shared = {"dataset_dir": str(manifest.parent), "epochs": args.steps}
        for name, settings in MODELS.items():
            bundle = copy_bundle("bone_segmentation", Path(scratch) / name)
            line, start, pretrained = f"{name}:", {}, {}
            if settings:
                loss, start, pretrained = run(
                    bundle, "pretrain", init=args.init, frame_step=20, **shared, **settings
                )
                line += f" pretraining loss {loss};"
            init = "pretrained" if settings else args.init
            loss, before, _ = run(
                bundle, "train", init=init, label_fraction=0.3, val_interval=args.steps, **shared
            )
            learnt = [key for key in before if same(pretrained, before, key) and not same(start, before, key)]
            loaded = monai.bundle.load(name, bundle_dir=scratch, device="cpu").state_dict()
            stored = torch.load(bundle / "models/model.pt")
            whole = all(same(loaded, stored, key) for key in stored)
            lines.append(f"{line} fine-tuning loss {loss}; took over {modules(learnt)}; loads back: {whole}")
            shutil.rmtree(bundle)
    print(*lines, sep="\n")


if __name__ == "__main__":
    main()
