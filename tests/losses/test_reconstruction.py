import pytest
import torch
from torch.nn import functional

from ussl_monai.losses.reconstruction import MaskedMSELoss, MaskedRMSEMAELoss

each_loss = pytest.mark.parametrize("loss", [MaskedMSELoss(), MaskedRMSEMAELoss()], ids=["mse", "rmse_mae"])


@pytest.fixture
def batch():
    torch.manual_seed(0)
    return torch.rand(3, 1, 8, 12), torch.rand(3, 1, 8, 12) < 0.6, torch.rand(3, 1, 8, 12) * 255


def test_the_losses_are_torchs_over_the_hidden_pixels(batch):
    pictures, hidden, images = batch
    output = torch.cat([pictures, hidden], dim=1)
    pair = pictures[hidden], images[hidden] / 255
    mse, mae = functional.mse_loss(*pair), functional.l1_loss(*pair)
    torch.testing.assert_close(MaskedMSELoss()(output, images), mse)
    torch.testing.assert_close(MaskedRMSEMAELoss()(output, images), mse.sqrt() + mae)


@each_loss
def test_only_hidden_pixels_get_a_gradient(loss, batch):
    pictures, hidden, images = batch
    loss(torch.cat([pictures.requires_grad_(), hidden], dim=1), images).backward()
    assert torch.equal(pictures.grad != 0, hidden)


@each_loss
@pytest.mark.parametrize("share_hidden", [0, 1])
def test_no_error_gives_no_loss_and_no_gradient(loss, share_hidden, batch):
    images = batch[2]
    output = torch.cat([images / 255, torch.full_like(images, share_hidden)], dim=1).requires_grad_()
    value = loss(output, images)
    value.backward()
    assert value.item() == pytest.approx(0, abs=1e-8)
    assert not output.grad.any()


@each_loss
def test_half_precision_does_not_overflow(loss):
    value = loss(torch.ones(2, 2, 256, 256).half(), torch.zeros(2, 1, 256, 256, dtype=torch.uint8))
    assert value.dtype == torch.float32
    assert value == (1 if isinstance(loss, MaskedMSELoss) else 2)


@each_loss
def test_an_output_without_its_mask_is_refused(loss, batch):
    with pytest.raises(ValueError, match="with its mask"):
        loss(batch[0], batch[2])
