import copy

import pytest
import torch
from timm.layers import convert_sync_batchnorm

from ussl_monai.networks import (
    EfficientNetEncoder,
    JointEmbedding,
    MModeClassifier,
    Projector,
    TransUNet,
    inverted_residual,
)
from ussl_monai.networks.checkpointing import checkpoint_blocks

SMALL = {"width": 16, "layers": 2, "heads": 2, "bridge": 8, "decoder_channels": [8, 8, 8], "grid": [2, 2]}
NETWORKS = {
    "pairs": (lambda: JointEmbedding(EfficientNetEncoder(), Projector(192)), (4, 2, 1, 32, 32)),
    "frozen stem": (lambda: MModeClassifier(EfficientNetEncoder()).freeze("finetune"), (4, 1, 32, 32)),
    "fast": (lambda: TransUNet(backbone="mobilenetv3_large_100.ra_in1k", **SMALL), (4, 1, 32, 32)),
    "hybrid": (lambda: TransUNet(**SMALL), (2, 1, 32, 32)),
}


def step(network, images):
    """The loss, and how many values were held for its backward pass beside the weights."""
    held = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: (held.append(t), t)[1], lambda t: t):
        loss = (network(images) - 1).square().mean()
    loss.backward()
    return loss, sum(t.numel() for t in held if t.ndim and len(t) == len(images))


@pytest.mark.parametrize("name", NETWORKS)
def test_checkpointing_holds_far_less_and_changes_nothing(name):
    torch.manual_seed(0)
    build, shape = NETWORKS[name]
    plain, images = build(), 255 * torch.rand(shape)
    for weight in plain.parameters():
        weight.data += 0.01 * torch.randn_like(weight)
    lean = copy.deepcopy(plain)
    checkpoint_blocks(lean)
    (loss, held), (lean_loss, lean_held) = step(plain, images), step(lean, images)
    assert lean_loss == loss and lean_held < 0.4 * held
    torch.testing.assert_close(lean.state_dict(), plain.state_dict(), rtol=0, atol=0)
    gradients = [[weight.grad for weight in network.parameters()] for network in (lean, plain)]
    torch.testing.assert_close(*gradients, rtol=0, atol=0)


@pytest.mark.parametrize("checkpointing", [False, True])
def test_large_maps_are_worked_out_again_to_the_same_bits(monkeypatch, checkpointing):
    torch.manual_seed(0)
    plain, images = EfficientNetEncoder(), 255 * torch.rand(4, 1, 32, 32)
    lean = EfficientNetEncoder(recompute=True)
    lean.load_state_dict(plain.state_dict())
    if checkpointing:
        checkpoint_blocks(lean)
    monkeypatch.setattr(inverted_residual, "LARGE", 0)
    _, held = step(plain, images)
    assert step(lean, images)[1] < 0.75 * held
    gradients = [[weight.grad for weight in network.parameters()] for network in (lean, plain)]
    torch.testing.assert_close(*gradients, rtol=0, atol=0)


def test_synchronised_batch_norm_keeps_the_function_and_the_frozen_block():
    torch.manual_seed(0)
    network, images = (
        MModeClassifier(EfficientNetEncoder()).freeze("finetune"),
        255 * torch.rand(4, 1, 32, 32),
    )
    synchronised = convert_sync_batchnorm(copy.deepcopy(network)).train()
    assert isinstance(synchronised.encoder.bn1, torch.nn.SyncBatchNorm)
    torch.testing.assert_close(synchronised.encoder(images), network.encoder(images))
    torch.testing.assert_close(synchronised.state_dict(), network.state_dict())
