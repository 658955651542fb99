"""All that the receiving site does, in a process that has no network and works in its own folder."""

import shutil
import sys

import monai.bundle

from ussl_monai.apps.cli import app


def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit(f"Site B has no network, and {event} was called.")


def ussl(command):
    app(command.split(), standalone_mode=False)


def run(bundle, stage, output_dir, dataset_dir="data", **settings):
    config = f"{bundle}/configs/{stage}.json"
    monai.bundle.run(config_file=config, dataset_dir=dataset_dir, output_dir=output_dir, **settings)


sys.addaudithook(refuse_network)
ussl("unpack model.zip received")
run("received", "inference", "predicted", "common.dcm", pictures=False)
run("received", "evaluate", "scored", split="all", pictures=False)
ussl("summary scored --output summary.json --name B")

brief = {"recipe": "fast", "epochs": 1, "recipes#fast#least_epoch_size": 0, "cache_dir": "received/cache"}
shutil.copytree("received/models", "as_received")
run("received", "train", "from_model", init="model", learning_rate=1e-6, **brief)
ussl("unpack encoder.zip encoder")
run("encoder", "train", "from_encoder", mode="linear", **brief)
ussl("pack received --output onward.zip")
