"""Write the small pack that the tests open, to show that this release still reads the format.

Usage: python scripts/make_sample_pack.py tests/bundles/sharing/packs/format_1.zip

Run it once for each new format version, and keep the earlier packs. The model is a toy: it has had a few
steps on wrist phantoms.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.apps.running import run_config
from ussl_monai.apps.sharing.cli import pack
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


def main(output: Path) -> None:
    with TemporaryDirectory() as scratch:
        data = write_wrist_dataset(Path(scratch) / "wrists", patients=6, sweeps_per_patient=1).parent
        bundle = copy_bundle("bone_segmentation", Path(scratch) / "bundle")
        run_config(bundle / "configs/train.json", {"dataset_dir": data, **TRAINING})
        run_config(bundle / "configs/evaluate.json", {"dataset_dir": data, "pictures": False})
        pack(bundle, output)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
