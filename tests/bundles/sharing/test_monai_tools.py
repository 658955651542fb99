"""MONAI's own tools, called from a folder that has nothing to do with the bundle."""

import monai.bundle
import pytest
import torch

from tests.bundles.running import read_json, weights
from tests.bundles.sharing.commands import edit, ussl
from ussl_monai.io.errors import short_message

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(folder := tmp_path_factory.mktemp("elsewhere"))
    yield
    assert not any(folder.iterdir())


@pytest.fixture(scope="module", params=["lung_sliding", "bone_segmentation"])
def downloaded(request, tmp_path_factory):
    """The sender's bundle, and its pack as MONAI fetches it."""
    source = request.getfixturevalue("trained" if request.param == "lung_sliding" else "trained_bone")
    file, folder = tmp_path_factory.mktemp("sent") / "v1.zip", tmp_path_factory.mktemp("bundles")
    ussl("pack", source, "--output", file)
    monai.bundle.download(name=request.param, url=file.as_uri(), bundle_dir=folder, progress=False)
    return source, folder / request.param


def load(bundle, **options):
    return monai.bundle.load(bundle.name, bundle_dir=bundle.parent, device="cpu", **options).eval()


def has_weights(network, file):
    state, stored = network.state_dict(), weights(file)
    return state.keys() == stored.keys() and all(torch.equal(state[name], stored[name]) for name in state)


def test_a_downloaded_pack_loads_with_the_trained_weights(downloaded):
    source, bundle = downloaded
    assert has_weights(load(bundle), source / "models/model.pt")


def test_verify_net_in_out(downloaded):
    for bundle, stage in zip(downloaded, ("train", "inference"), strict=True):
        files = {
            "meta_file": bundle / "configs/metadata.json",
            "config_file": bundle / f"configs/{stage}.json",
        }
        monai.bundle.verify_net_in_out("network_def", **{k: str(v) for k, v in files.items()}, device="cpu")


def test_ckpt_export_gives_torchscript_with_the_same_logits(downloaded, tmp_path):
    bundle, file = downloaded[1], tmp_path / "model.ts"
    config, checkpoint = bundle / "configs/inference.json", bundle / "models/model.pt"
    monai.bundle.ckpt_export(config_file=str(config), ckpt_file=str(checkpoint), filepath=str(file))
    size = read_json(bundle / "models/model.json")["input_size"]
    images = torch.rand(3, 1, *size, generator=torch.Generator().manual_seed(0)) * 255
    torch.testing.assert_close(torch.jit.load(file)(images), load(bundle)(images), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("stage", ["pretrain", "train", "evaluate", "inference"])
def test_check_properties_needs_no_data_and_writes_nothing(downloaded, stage):
    bundle, kind = downloaded[1], "train" if "train" in stage else "infer"
    before = set(bundle.rglob("*"))
    workflow = monai.bundle.create_workflow(
        config_file=str(bundle / f"configs/{stage}.json"), workflow_type=kind
    )
    assert workflow.check_properties() == []
    assert set(bundle.rglob("*")) == before
    with pytest.raises(RuntimeError) as caught:
        workflow.run()
    assert "--dataset_dir" in short_message(caught.value)


def test_check_properties_without_data_still_finds_faults(bone):
    config = bone / "configs/inference.json"
    edit(config, evaluator=read_json(config)["evaluator"] | {"val_handlers": "@others"})
    workflow = monai.bundle.create_workflow(config_file=str(config), workflow_type="infer")
    assert workflow.check_properties() == ["handlers"]
    del workflow.parser[""]["evaluator"]
    with pytest.raises(KeyError, match="evaluator"):
        workflow.check_properties()


@pytest.mark.parametrize("workflow_type", ["train", "inference"])
def test_load_builds_the_architecture_of_the_file_that_is_named(bone, two_classes, workflow_type):
    assert has_weights(load(bone, model_file="models/other.pt", workflow_type=workflow_type), two_classes)


def test_load_refuses_another_bundles_weights(trained, trained_bone):
    with pytest.raises(RuntimeError) as caught:
        load(trained, model_file=str(trained_bone / "models/model.pt"))
    assert "belongs to the bone_segmentation bundle" in short_message(caught.value)


def test_the_metadata_has_what_the_bundle_specification_demands(downloaded):
    general = {"version", "monai_version", "pytorch_version", "numpy_version", "required_packages_version"}
    general |= {"task", "description", "authors", "copyright", "network_data_format"}
    tensor = {"type", "format", "modality", "num_channels", "spatial_shape", "dtype", "value_range"}
    for bundle in downloaded:
        metadata = read_json(bundle / "configs/metadata.json")
        assert metadata.keys() >= general
        assert metadata["version"] in metadata["changelog"]
        image, pred = (
            metadata["network_data_format"][a][b] for a, b in (("inputs", "image"), ("outputs", "pred"))
        )
        assert image.keys() == pred.keys() == tensor | {"is_patch_data", "channel_def"}
    output = load(bundle)(torch.zeros(1, image["num_channels"], *image["spatial_shape"]))
    assert list(output.shape) == [1, pred["num_channels"], *pred["spatial_shape"]]
    assert image["spatial_shape"] == read_json(bundle / "models/model.json")["input_size"]
