"""Values and gradients equal lightly's, with no factor between them."""

from pathlib import Path

import pytest
import torch
from lightly import loss as lightly
from monai.bundle import ConfigParser

from ussl_monai.losses import BarlowTwinsLoss, PairObjective, VICRegLoss

CONFIG = Path(__file__).parents[2] / "bundles/lung_sliding/configs/pretrain.json"
REFERENCES = {
    "simclr": lightly.NTXentLoss(temperature=0.1),
    "barlow_twins": lightly.BarlowTwinsLoss(lambda_param=0.005),
    "vicreg": lightly.VICRegLoss(lambda_param=25, mu_param=25, nu_param=1),
}


def configured(method):
    config = ConfigParser.load_config_file(CONFIG)["losses"][method]
    return ConfigParser({"loss": config}).get_parsed_content("loss")


def embeddings(batch, width, scale=1.0):
    generator = torch.Generator().manual_seed(batch)
    shared = torch.randn(batch, 1, width, generator=generator)
    return (scale * (shared + torch.randn(batch, 2, width, generator=generator))).requires_grad_()


def assert_same(loss, reference, z):
    ours, theirs = PairObjective(loss)(z), reference(z[:, 0], z[:, 1])
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-6)
    gradients = (torch.autograd.grad(value, z)[0] for value in (ours, theirs))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("method", REFERENCES)
@pytest.mark.parametrize(("batch", "width", "scale"), [(128, 128, 1.0), (5, 16, 0.3)])
def test_the_bundles_losses(method, batch, width, scale):
    assert_same(configured(method), REFERENCES[method], embeddings(batch, width, scale))


def test_each_weight_goes_to_its_own_term():
    z = embeddings(16, 8, 0.3)
    assert_same(BarlowTwinsLoss(redundancy_weight=0.5), lightly.BarlowTwinsLoss(0.5), z)
    ours = VICRegLoss(invariance_weight=2, variance_weight=3, covariance_weight=5)
    assert_same(ours, lightly.VICRegLoss(2, 3, 5), z)


@pytest.mark.parametrize("method", REFERENCES)
def test_mixed_precision_leaves_the_loss_in_float32(method):
    objective, z = PairObjective(configured(method)), embeddings(64, 128, 30.0).half()
    with torch.autocast("cpu", dtype=torch.float16):
        mixed = objective(z)
    assert mixed.isfinite()
    assert torch.equal(mixed, objective(z.float()))
