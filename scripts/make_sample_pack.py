"""Write the small pack and summary that the tests open, to show that this release still reads the formats.

Usage: python scripts/make_sample_pack.py tests/bundles/sharing/packs/{format_1.zip,summary_1.json}

Run it once for each new format version, and keep the earlier files. The model is a toy: it has had a few
steps on wrist phantoms.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.apps.running import run_config
from ussl_monai.apps.sharing.cli import pack, summary
from ussl_monai.phantom import write_wrist_dataset

NETWORK = {
    "backbone": "mobilenetv3_small_050.lamb_in1k",
    "width": 8,
    "layers": 1,
    "heads": 1,
    "bridge": 8,
    "decoder_channels": [8, 8, 8],
    "grid": [2, 2],
}
TRAINING = {
    "init": "random",
    "recipe": "fast",
    "sizes#fast": NETWORK,
    "recipes#fast#epoch_size": 64,
    "image_size": [32, 32],
    "epochs": 6,
    "learning_rate": 0.01,
}


def main(pack_file: Path, summary_file: Path) -> None:
    with TemporaryDirectory() as scratch:
        data = write_wrist_dataset(Path(scratch) / "wrists", patients=6, sweeps_per_patient=1).parent
        bundle = copy_bundle("bone_segmentation", Path(scratch) / "bundle")
        run_config(bundle / "configs/train.json", {"dataset_dir": data, **TRAINING})
        run_config(bundle / "configs/evaluate.json", {"dataset_dir": data, "pictures": False})
        pack(bundle, pack_file)
        other = write_wrist_dataset(Path(scratch) / "other", patients=3, sweeps_per_patient=1, seed=1).parent
        scored = Path(scratch) / "scored"
        settings = {"dataset_dir": other, "split": "all", "pictures": False, "output_dir": scored}
        run_config(bundle / "configs/evaluate.json", settings)
        summary(scored, summary_file, name="Phantoms")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
