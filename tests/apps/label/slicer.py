"""A real server, and the requests and files of 3D Slicer's plugin, made with the libraries that it uses."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import requests
import SimpleITK as sitk
from monailabel.client.client import MONAILabelClient, MONAILabelClientException

USSL = [sys.executable, "-c", "from ussl_monai.apps.cli import app; app()"]


@contextmanager
def started(command, log, pattern, **options):
    """Yields the address that the process prints."""
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out, **options) as process:
        try:
            deadline = time.monotonic() + 300
            while not (address := re.search(pattern, log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield address[1]
        finally:
            process.terminate()


@contextmanager
def serving(bundle, studies, folder, *options):
    command = [*USSL, "label", bundle, "--studies", studies, "--port", "0", *options]
    with started(command, folder / "server.log", r"connect to (\S+) ") as address:
        yield Slicer(address, folder)


def refused(call, *arguments, **keywords):
    """The text that the plugin would show."""
    with pytest.raises(MONAILabelClientException) as caught:
        call(*arguments, **keywords)
    return caught.value.msg


def save_labelmap(file, values, volume):
    image = sitk.GetImageFromArray(values.astype(np.int16))
    image.CopyInformation(volume)
    sitk.WriteImage(image, file)
    return file


def on_grid(file, volume):
    """The file's values at the volume's points in physical space."""
    image = sitk.Resample(sitk.ReadImage(file), volume, sitk.Transform(), sitk.sitkNearestNeighbor)
    return sitk.GetArrayFromImage(image)


class Slicer:
    def __init__(self, address, folder):
        self.address, self.folder = address, folder
        self.client = MONAILabelClient(address, str(folder), "user-xyz")
        assert not self.client.auth_enabled()

    def fetch(self, image):
        response = requests.get(f"{self.address}/datastore/image", {"image": image})
        assert response.ok, response.text
        file = self.folder / re.search('filename="(.+)"', response.headers["content-disposition"])[1]
        file.write_bytes(response.content)
        return sitk.ReadImage(file)

    def next_sample(self, strategy="uncertain"):
        return self.client.next_sample(strategy, {})

    def infer(self, model, image, volume):
        file, params = self.client.infer(model, image, {"result_extension": ".nrrd", "result_dtype": "uint8"})
        assert Path(file).suffix == ".nrrd"
        return on_grid(file, volume), params

    def submit(self, image, values, volume):
        names = [{"name": name, "idx": index} for index, name in enumerate(self.client.info()["labels"], 1)]
        file = save_labelmap(self.folder / "label.nii.gz", values, volume)
        return self.client.save_label(image, str(file), params={"label_info": names})["message"]

    def train(self, **params):
        ((name, trainer),) = self.client.info()["trainers"].items()
        self.client.train_start(name, trainer["config"] | params)
        while self.client.train_status(check_if_running=True):
            time.sleep(0.3)
        return self.client.train_status()
