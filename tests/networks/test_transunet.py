import copy
import io

import pytest
import timm
import torch
from monai.bundle import ConfigParser
from monai.data import MetaTensor
from safetensors.torch import save_file
from torch import nn

from ussl_monai.io import InputError
from ussl_monai.networks.transformer import Transformer
from ussl_monai.networks.transunet import TransUNet

HYBRID = "vit_base_r50_s16_224.orig_in21k"
TINY = {
    "backbone": "test_resnet.r160_in1k",
    "width": 16,
    "layers": 1,
    "heads": 2,
    "bridge": 8,
    "decoder_channels": [8, 8, 8, 4],
    "grid": [2, 2],
}


def tiny(**changes):
    return TransUNet(**TINY | changes)


def grey(*size):
    return torch.rand(2, 1, *size) * 255


def test_the_defaults_are_the_papers_size():
    with torch.device("meta"):
        network = TransUNet()
    assert sum(p.numel() for p in network.parameters()) == 105_275_921
    assert network.encoder.channels == [64, 256, 512, 768]
    assert network.encoder.imagenet_weights == HYBRID


@pytest.mark.parametrize("decoder_channels", [(8, 8, 8, 4), (8, 8, 8)])
@pytest.mark.parametrize("size", [(16, 16), (32, 32), (48, 80)])
def test_logits_have_the_images_size(size, decoder_channels):
    logits = tiny(out_channels=3, decoder_channels=decoder_channels)(grey(*size))
    assert logits.shape == (2, 3, *size)


def test_logits_are_float32_under_mixed_precision():
    with torch.autocast("cpu", torch.bfloat16):
        assert tiny()(grey(32, 32)).dtype == torch.float32


@pytest.mark.parametrize("shape", [(2, 1, 40, 32), (2, 1, 32, 40), (2, 3, 32, 32), (1, 32, 32)])
def test_other_shapes_are_refused(shape):
    with pytest.raises(ValueError, match="multiples of 16"):
        tiny()(torch.zeros(shape))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"backbone": "resnet17"}, "no model named"),
        ({"backbone": "resnet18.nonsense"}, "no model named"),
        ({"backbone": "test_convnext"}, "strides"),
        ({"backbone": "test_vit"}, "strides"),
        ({"backbone": "repvgg_a0"}, "strided 1x1"),
        ({"backbone": "legacy_xception"}, "does not pad"),
        ({"heads": 3}, "heads"),
        ({"decoder_channels": [8, 8]}, "decoder_channels"),
        ({"grid": [4]}, "grid"),
    ],
)
def test_impossible_settings_are_explained(changes, message):
    with pytest.raises(InputError, match=message):
        tiny(**changes)


@pytest.mark.parametrize("backbone", ["resnet18.a1_in1k", "efficientnet_b0.ra_in1k", "test_nfnet", HYBRID])
def test_every_parameter_learns(backbone):
    network = tiny(backbone=backbone)
    network(grey(32, 48)).square().mean().backward()
    assert [name for name, p in network.named_parameters() if p.grad is None] == []


@pytest.mark.parametrize("backbone", ["test_resnet", "test_efficientnet"])
def test_maps_stay_channels_last(backbone):
    network, strays = tiny(backbone=backbone), []

    def note(module, inputs, output):
        if not all(t.is_contiguous(memory_format=torch.channels_last) for t in (inputs[0], output)):
            strays.append(module)

    for module in (*network.encoder.modules(), *network.decoder.modules()):
        if isinstance(module, nn.Conv2d):
            module.register_forward_hook(note)
    network(grey(32, 48))
    assert strays == []


def test_a_new_transformer_is_near_the_identity():
    tokens = torch.randn(2, 16, 192)
    change = Transformer(192, 2, 3).blocks(tokens) - tokens
    assert 0 < change.norm() < 0.05 * tokens.norm()


def test_the_state_is_flat_and_carries_the_threshold():
    state = tiny().state_dict()
    assert {name.split(".")[0] for name in state} == {"encoder", "decoder", "head", "threshold"}
    assert {t.dtype for t in state.values()} == {torch.float32, torch.int64}
    assert state["threshold"].shape == ()
    assert state["threshold"] == 0.5


def test_a_bundle_config_builds_it_and_it_takes_meta_tensors():
    config = {"network_def": {"_target_": "ussl_monai.networks.transunet.TransUNet", **TINY}}
    network = ConfigParser(config).get_parsed_content("network_def").eval()
    images = grey(32, 48)
    torch.testing.assert_close(network(MetaTensor(images)).as_tensor(), network(images))


@pytest.mark.filterwarnings("ignore:.*torch.jit")
@pytest.mark.parametrize("backbone", ["test_resnet", "test_efficientnet"])
def test_copies_scripts_and_traces_agree_at_any_size(backbone):
    network = tiny(backbone=backbone).eval()
    file = io.BytesIO()
    torch.jit.save(torch.jit.script(network), file)
    file.seek(0)
    traced = torch.jit.trace(network, grey(32, 32), check_trace=False)
    images = grey(48, 64)
    for other in (copy.deepcopy(network), torch.jit.load(file), traced):
        torch.testing.assert_close(other(images), network(images))


def save(model, folder):
    file = folder / "model.safetensors"
    save_file(model.state_dict(), file)
    return file


@pytest.mark.parametrize("backbone", ["test_resnet.r160_in1k", "test_nfnet.r160_in1k", "test_efficientnet"])
def test_a_loaded_backbone_computes_what_timms_does(backbone, tmp_path):
    whole = timm.create_model(backbone).eval()
    encoder = tiny(backbone=backbone).encoder.eval()
    encoder.load_imagenet(save(whole, tmp_path))
    images = grey(32, 48)
    mean, deviation = (torch.tensor(whole.pretrained_cfg[key]).mean() for key in ("mean", "std"))
    colour = ((images / 255 - mean) / deviation).expand(-1, 3, -1, -1)
    expected = whole.forward_intermediates(colour, intermediates_only=True)
    torch.testing.assert_close(encoder(images)[:3], expected[:3], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("backbone", ["test_resnet", "test_efficientnet"])
def test_an_incomplete_checkpoint_is_refused(backbone, tmp_path):
    whole = timm.create_model(backbone)
    whole.bn1 = nn.Identity()
    with pytest.raises(RuntimeError, match="bn1"):
        tiny(backbone=backbone).encoder.load_imagenet(save(whole, tmp_path))


@torch.no_grad()
def test_the_loaded_hybrid_computes_what_timms_does_without_its_class_token(tmp_path, monkeypatch):
    # Drawing 98 million truncated normals is most of what building timm's model costs.
    monkeypatch.setattr(
        "timm.models.vision_transformer.trunc_normal_", lambda t, **_: t.uniform_(-0.03, 0.03)
    )
    whole = timm.create_model(HYBRID, dynamic_img_size=True).eval()
    with torch.device("meta"):
        encoder = TransUNet().encoder
    file = save(whole, tmp_path)
    encoder.to_empty(device="cpu").eval().load_imagenet(file)
    file.unlink()

    images = grey(224, 224)[:1]
    tokens = whole.patch_embed((images.expand(-1, 3, -1, -1) / 255 - 0.5) / 0.5).flatten(1, 2)
    expected = whole.norm(whole.blocks(tokens + whole.pos_embed[:, 1:]))
    torch.testing.assert_close(encoder(images)[-1].flatten(2).mT, expected, atol=1e-3, rtol=1e-3)
