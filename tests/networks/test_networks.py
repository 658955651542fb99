import copy

import pytest
import timm
import torch
from torch import nn

from ussl_monai.engines import place
from ussl_monai.networks import (
    EfficientNetEncoder,
    JointEmbedding,
    MModeClassifier,
    Projector,
)
from ussl_monai.networks.depthwise import DepthwiseConv


def test_the_encoder_has_the_papers_size():
    encoder = EfficientNetEncoder()
    two_more_colours = 2 * encoder.conv_stem.weight.numel()
    assert sum(p.numel() for p in encoder.parameters()) + two_more_colours == 2_878_156
    assert encoder(torch.zeros(2, 1, 96, 64)).shape == (2, 192)


def test_the_projector_is_three_layers_of_128():
    layers = list(Projector(192))
    assert [type(layer) for layer in layers] == [nn.Linear, nn.BatchNorm1d, nn.ReLU] * 2 + [nn.Linear]
    assert [layer.out_features for layer in layers[::3]] == [128] * 3


def test_each_view_is_embedded_by_the_same_weights():
    network = JointEmbedding(EfficientNetEncoder(), Projector(192))
    pairs = torch.rand(4, 2, 1, 32, 32) * 255
    torch.testing.assert_close(network(pairs.flip(1)), network(pairs).flip(1))


def test_one_channel_gives_what_timm_gives_for_the_same_grey_in_three(tmp_path):
    reference = timm.create_model("efficientnet_b0")
    torch.save(reference.state_dict(), tmp_path / "timm.pth")
    encoder = EfficientNetEncoder()
    encoder.load_imagenet(tmp_path / "timm.pth")
    images = torch.rand(4, 1, 64, 64) * 255
    colour = ((images / 255 - 0.449) / 0.226).expand(-1, 3, -1, -1)
    expected = reference.blocks[:6](reference.bn1(reference.conv_stem(colour))).mean(dim=(2, 3))
    torch.testing.assert_close(place(encoder, "cpu")(images), expected, atol=2e-3, rtol=1e-3)


def test_a_training_step_gives_timms_gradients_and_statistics():
    torch.manual_seed(0)
    encoder = EfficientNetEncoder().double()
    reference = timm.create_model("efficientnet_b0", in_chans=1).double()
    reference.load_state_dict(encoder.state_dict(), strict=False)
    images = torch.rand(3, 1, 64, 48, dtype=torch.float64)
    encoder(255 * images).square().sum().backward()
    maps = reference.blocks[:6](reference.bn1(reference.conv_stem((images - 0.449) / 0.226)))
    maps.mean(dim=(2, 3)).square().sum().backward()
    for name, weight in encoder.named_parameters():
        torch.testing.assert_close(weight.grad, reference.get_parameter(name).grad)
    for name, values in encoder.named_buffers():
        torch.testing.assert_close(values, reference.get_buffer(name))


@pytest.mark.parametrize("side", [3, 5])
@pytest.mark.parametrize(
    ("rows", "columns", "stride"), [(1, 1, 1), (2, 3, 1), (9, 8, 1), (2, 3, 2), (4, 4, 2), (9, 3, 2)]
)
def test_the_fast_depthwise_convolution_equals_torchs(side, rows, columns, stride):
    torch.manual_seed(0)
    conv = nn.Conv2d(8, 8, side, stride, side // 2, groups=8, bias=False)
    maps = torch.randn(3, 8, rows, columns, requires_grad=True)
    ours, theirs = DepthwiseConv(conv)(maps), conv(maps)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), [maps, conv.weight]) for y in (ours, theirs))
    )


@pytest.mark.parametrize(
    ("mode", "frozen"),
    [("finetune", ("encoder.conv_stem.", "encoder.bn1.", "encoder.blocks.0.")), ("linear", ("encoder.",))],
)
def test_frozen_weights_and_statistics_do_not_move_and_all_others_do(mode, frozen):
    torch.manual_seed(0)
    network = MModeClassifier(EfficientNetEncoder()).freeze(mode)
    before = copy.deepcopy(network.state_dict())
    optimizer = torch.optim.AdamW(network.parameters(), lr=0.01)
    for _ in range(2):
        network.train()
        optimizer.zero_grad()
        (network(torch.rand(4, 1, 64, 64) * 255) - torch.arange(4.0)[:, None]).square().mean().backward()
        optimizer.step()
    still = {name for name, value in network.state_dict().items() if torch.equal(value, before[name])}
    assert still == {name for name in before if name.startswith(frozen)} | {"threshold"}
