import os
import shutil
import sys
import sysconfig
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from tests.apps.label.slicer import Slicer, on_grid, started
from tests.bundles.running import rows, run
from ussl_monai.io import read_clip


def test_the_stock_app_gives_the_bundles_masks_in_their_place(bone, wrists, tmp_path):
    app = shutil.copytree(
        Path(sysconfig.get_path("data"), "monailabel/sample-apps/monaibundle"), tmp_path / "app"
    )
    shutil.copytree(bone, app / "model/bone_segmentation")
    (studies := tmp_path / "studies").mkdir()
    frames, volumes = read_clip(min(wrists.glob("sweeps/*.dcm"))).frames, {}
    for name, part in {"sweep": frames[::4], "still": frames[len(frames) // 2, None]}.items():
        volumes[name] = volume = sitk.GetImageFromArray(part)
        volume.SetSpacing((0.2, 0.3, 2))
        volume.SetOrigin((10, -20, 5))
        volume.SetDirection((0.6, 0, 0.8, 0.8, 0, -0.6, 0, 1, 0))
        sitk.WriteImage(volume, studies / f"{name}.nii.gz")
    folder = run(bone, "inference", dataset_dir=studies, pictures=False)

    command = [sys.executable, "-m", "ussl_monai.apps.label.stock", "start_server", "--app", app]
    command += ["--studies", studies, "--host", "127.0.0.1", "--port", "0"]
    for pair in ("models bone_segmentation", "zoo_source local", "sam2 false", "skip_trainers true"):
        command += ["--conf", *pair.split()]
    env = os.environ | {"MONAI_LABEL_SESSIONS": "false"}
    with started(command, tmp_path / "server.log", r"running on (http://[\d.:]+)", env=env) as address:
        assert list(Slicer(address, tmp_path).client.info()["labels"]) == ["bone"]
        for row in rows(folder / "predictions.csv"):
            name = row["image"].removesuffix(".nii.gz")
            mask, _ = Slicer(address, tmp_path).infer("bone_segmentation", name, volumes[name])
            expected = on_grid(folder / row["mask"], volumes[name])
            assert 0 < expected.mean() < 0.5
            # Its network has another memory layout, which can round a pixel at the threshold otherwise.
            assert np.count_nonzero(mask != expected) <= 2
