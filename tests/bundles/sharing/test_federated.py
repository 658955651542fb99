"""Two sites through MONAI's own client, with a server that averages."""

import copy
import pickle

import numpy as np
import pytest
import torch
from ignite.engine import Events
from monai.fl.client import MonaiAlgo
from monai.fl.utils.constants import ExtraItems, ModelType
from monai.fl.utils.exchange_object import ExchangeObject

from tests.bundles.running import TINY, TINY_BONE, events, read_json, rows, run, weights, write_rows
from ussl_monai.apps.bundles import copy_bundle
from ussl_monai.engines import install_global
from ussl_monai.io import InputError
from ussl_monai.io.digest import digest_file
from ussl_monai.io.errors import short_message

pytestmark = pytest.mark.filterwarnings("ignore:executing the bundle config")

SETTINGS = {
    "lung_sliding": TINY | {"recipe": "fast", "init": "random"},
    "bone_segmentation": TINY_BONE | {"recipes#fast#epoch_size": 16},
}
# No fit can give it, since Otsu's thresholds are multiples of 1/256.
SERVERS_THRESHOLD = 0.987


def own_patients(data, site, file):
    """Every other patient. Those with an absent clip come first, so that each split gets some."""
    listed = [row for row in rows(data / "manifest.csv") if row["label"]]
    patients = list(dict.fromkeys(r["patient"] for r in sorted(listed, key=lambda r: r["label"])))[site::2]
    splits = dict.fromkeys(patients, "train") | {patients[0]: "val", patients[-1]: "val", patients[2]: "test"}
    return write_rows(file, [r | {"split": splits[r["patient"]]} for r in listed if r["patient"] in splits])


@pytest.fixture
def join(request, cache_dir, tmp_path):
    def join(name, stage, site, **options):
        data = request.getfixturevalue("phantom" if name == "lung_sliding" else "wrists")
        bundle = copy_bundle(name, tmp_path / f"site{site}")
        settings = {"dataset_dir": data, "manifest": own_patients(data, site, bundle / "own.csv")}
        settings = {key: str(value) for key, value in (settings | {"cache_dir": cache_dir}).items()}
        given = settings | SETTINGS[name] | options.pop("settings", {})
        if (name, stage) == ("lung_sliding", "train"):
            given["recipes#fast#least_epoch_size"] = 0
        client = MonaiAlgo(
            str(bundle), config_train_filename=f"configs/{stage}.json", train_kwargs=given, **options
        )
        client.initialize({ExtraItems.CLIENT_NAME: f"site{site}"})
        return client, bundle, settings

    return join


def state(client):
    return copy.deepcopy(client.trainer.network.state_dict())


def equal(one, other, *, but=None):
    return all(
        torch.equal(values, other[name].to(values.dtype)) for name, values in one.items() if name != but
    )


def play_round(client, sent):
    """Checks that the site's epochs lead from `sent` to what it returns."""
    seen, trainer = [], client.trainer
    with trainer.add_event_handler(
        Events.EPOCH_STARTED | Events.EPOCH_COMPLETED, lambda: seen.append(state(client))
    ):
        client.train(ExchangeObject(weights=copy.deepcopy(sent)))
    answer = client.get_weights()
    assert equal(seen[0], sent)
    assert equal(seen[-1], state(client), but="threshold")
    assert not equal(seen[0], seen[-1])
    return answer


def average(sent, answers):
    return {name: v + sum(a.weights[name] for a in answers) / len(answers) for name, v in sent.items()}


def federate(clients, spoil=lambda sent: None):
    sent, exchanged = state(clients[0]), []
    for number in range(2):
        if number:
            spoil(sent)
        exchanged += [play_round(client, sent) for client in clients]
        sent = average(sent, exchanged[-2:])
    described = pickle.dumps(
        [(list(answer.weights), answer.statistics, answer.optim) for answer in exchanged]
    )
    assert not any(word in described for word in (b"lung7", b"wrist7", b".dcm", b"site"))
    assert all(type(value) is int for answer in exchanged for value in answer.statistics.values())
    return sent


@pytest.mark.parametrize("name", SETTINGS)
def test_training(join, name):
    (client, bundle, data), (other, *_) = (join(name, "train", site) for site in range(2))

    def spoil(sent):
        """The second round then validates worse than the first, which must not bring that one back."""
        sent["head.bias"] += 2
        if name == "bone_segmentation":
            sent["threshold"].fill_(SERVERS_THRESHOLD)

    final = federate([client, other], spoil)
    model, (folder,) = bundle / "models/model.pt", bundle.glob("runs/*")
    assert folder.name.startswith("federated-train-")
    assert equal(client.get_weights({ExtraItems.MODEL_TYPE: ModelType.BEST_MODEL}).weights, state(client))
    assert state(client)["threshold"] * 256 % 1 == 0
    first, second = events(folder).Scalars("val_loss")
    assert (first.step, second.step, first.value < second.value) == (1, 2, True)

    before = state(client)
    metrics = client.evaluate(ExchangeObject(weights=copy.deepcopy(final))).metrics
    assert equal(before, state(client))
    assert [np.ndim(value) for value in metrics.values()] == [0, 0]

    install_global(client, final)
    card = read_json(model.with_suffix(".json"))
    assert equal(weights(model), final, but="threshold")
    assert card["validation"]["val_loss"] == pytest.approx(metrics["val_loss"])
    assert (card["history"][0]["federated"], card["history"][0]["epochs"]) == (True, 2)
    if name == "bone_segmentation":
        assert card["validation"]["threshold"] == weights(model)["threshold"]
        assert card["validation"]["threshold"] * 256 % 1 == 0
    assert not (bundle / "models/previous").exists()
    seen = read_json(bundle / f"site/seen/{digest_file(model)}.json")["sightings"]
    assert [sighting["split"] for sighting in seen] == ["train", "val"]
    assert read_json(run(bundle, "evaluate", **data, pictures=False) / "metrics.json")["patients"] == 1
    for faulty in ({}, final | {"head.bias": final["head.bias"] * torch.nan}):
        with pytest.raises(InputError, match="The global weights"):
            install_global(client, faulty)


@pytest.mark.parametrize("name", SETTINGS)
def test_pretraining(join, name):
    (client, bundle, _), (other, *_) = (
        join(name, "pretrain", s, config_evaluate_filename=None) for s in (0, 1)
    )
    final = federate([client, other])
    install_global(client, final)
    encoder = bundle / "models/pretrained.pt"
    assert equal(weights(encoder), final)
    assert (bundle / f"site/seen/{digest_file(encoder)}.json").exists()
    assert read_json(encoder.with_suffix(".json"))["task"] is None


def test_the_schedule_spans_the_rounds_and_then_starts_again(join):
    options = {"local_epochs": 2, "settings": {"epochs": 3, "val_interval": 3}}
    client, bundle, _ = join("bone_segmentation", "train", 0, config_evaluate_filename=None, **options)
    for _ in range(2):
        play_round(client, state(client))
    (folder,) = bundle.glob("runs/*")
    rates = [point.value for point in events(folder).Scalars("learning_rate")]
    assert rates[0] > rates[1] > rates[2] > 0
    assert rates[3] == rates[0]
    assert read_json(folder / "run.json")["samples_seen"] == 4 * 16


def test_pretraining_says_that_it_has_no_evaluation(join):
    with pytest.raises(RuntimeError) as caught:
        join("bone_segmentation", "pretrain", 0)
    assert "config_evaluate_filename=None" in short_message(caught.value)
