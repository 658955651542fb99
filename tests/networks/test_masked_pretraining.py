from functools import partial

import pytest
import torch
from monai.data import MetaTensor

from ussl_monai.io import InputError
from ussl_monai.losses.reconstruction import MaskedMSELoss, MaskedRMSEMAELoss
from ussl_monai.networks.mae import MaskedAutoencoder, PatchReconstructor
from ussl_monai.networks.masking import draw_mask
from ussl_monai.networks.simmim import SimMIM
from ussl_monai.networks.transunet import TransUNet

METHODS = {
    "resnet": partial(MaskedAutoencoder, embedding="resnet", width=16, layers=1, heads=2),
    "vit": partial(MaskedAutoencoder, embedding="vit", width=16, layers=1, heads=2),
    "simmim": SimMIM,
}
LEARNING = {
    "resnet": ("encoder.",),
    "vit": ("encoder.transformer.",),
    "simmim": ("encoder.", "decoder."),
}
each_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture
def network():
    torch.manual_seed(0)
    return TransUNet(
        backbone="test_resnet", width=16, layers=1, heads=2, bridge=8, decoder_channels=(8, 8, 8), grid=(4, 4)
    )


def grey(*size):
    return torch.rand(2, 1, *size) * 255


@each_method
@pytest.mark.parametrize("size", [(16, 16), (16, 32), (48, 80)])
def test_the_output_is_a_picture_and_its_mask(network, method, size):
    output = METHODS[method](network)(grey(*size))
    assert output.shape == (2, 2, *size)
    assert output.isfinite().all()
    assert output[:, 1].amax(dim=(1, 2)).tolist() == [1, 1]
    assert set(output[:, 1].unique().tolist()) <= {0, 1}


@each_method
def test_it_trains_on_meta_tensors_under_mixed_precision(network, method):
    model, images = METHODS[method](network), MetaTensor(grey(32, 48))
    with torch.autocast("cpu", torch.bfloat16):
        output = model(images)
        loss = MaskedMSELoss()(output, images)
    loss.backward()
    assert output.dtype == loss.dtype == torch.float32
    assert network.encoder.transformer.norm.weight.grad.isfinite().all()


@each_method
def test_masks_differ_between_images_and_follow_the_seed(network, method):
    model, images = METHODS[method](network), grey(96, 96)
    torch.manual_seed(1)
    first, second = model(images), model(images)
    torch.manual_seed(1)
    assert torch.equal(model(images), first)
    assert torch.equal(model(images, first[:, 1:]), first)
    assert not torch.equal(first[0, 1], first[1, 1])
    assert not torch.equal(first[:, 1], second[:, 1])


def test_the_encoder_sees_49_of_196_tokens(network):
    seen = []
    network.encoder.transformer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].shape[1]))
    output = METHODS["vit"](network)(grey(224, 224))
    assert seen == [49]
    assert output[:, 1].sum(dim=(1, 2)).tolist() == [147 * 16 * 16] * 2


def test_simmim_hides_29_of_49_whole_cells(network):
    mask = SimMIM(network)(grey(224, 224))[:, 1:]
    cells = torch.nn.functional.avg_pool2d(mask, 32)
    assert cells.unique().tolist() == [0, 1]
    assert cells.sum(dim=(1, 2, 3)).tolist() == [29, 29]


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(("method", "leaks"), [("simmim", False), ("vit", False), ("resnet", True)])
def test_only_the_resnet_embedding_sees_hidden_pixels(network, method, leaks, training):
    model, images = METHODS[method](network).train(training), grey(64, 80)
    output = model(images)
    hidden = output[:, 1:] > 0
    assert torch.equal(model(torch.where(hidden, grey(64, 80), images), hidden), output) != leaks
    assert not torch.equal(model(torch.where(hidden, images, grey(64, 80)), hidden), output)


def test_a_token_is_restored_at_its_own_patch():
    reconstructor = PatchReconstructor(8, width=8, layers=0, heads=1)
    kept = torch.tensor([[5]])
    first, second = (reconstructor(torch.randn(1, 1, 8), kept, 2, 3)[0, 0] for _ in range(2))
    expected = torch.zeros(32, 48, dtype=torch.bool)
    expected[16:, 32:] = True
    assert torch.equal(first != second, expected)


@each_method
def test_exactly_the_intended_weights_change(network, method):
    before = {name: t.clone() for name, t in network.state_dict().items()}
    model, images = METHODS[method](network), grey(64, 64)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    MaskedMSELoss()(model(images), images).backward()
    optimiser.step()
    changed = {name for name, t in network.state_dict().items() if not torch.equal(t, before[name])}
    intended = {name for name in before if name.startswith(LEARNING[method])}
    assert changed <= intended
    assert {name for name, p in network.named_parameters() if p.grad is not None} == {
        name for name, _ in network.named_parameters() if name in intended
    }
    assert all(p.requires_grad == (p.grad is not None) for p in model.parameters())


@each_method
def test_the_transferred_parts_are_the_networks_own_under_its_names(network, method):
    model = METHODS[method](network)
    shared = model.state_dict().keys() & network.state_dict().keys()
    assert shared == {name for name in network.state_dict() if name.split(".")[0] in model.transferred}
    assert all(getattr(model, name) is getattr(network, name) for name in model.transferred)
    assert model.transferred == (("encoder", "decoder") if method == "simmim" else ("encoder",))


@each_method
@pytest.mark.parametrize("loss", [MaskedMSELoss(), MaskedRMSEMAELoss()], ids=["mse", "rmse_mae"])
def test_the_loss_falls(network, method, loss):
    model = METHODS[method](network)
    images = torch.linspace(80, 200, 64).expand(2, 1, 32, 64)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-2)
    history = []
    for _ in range(12):
        optimiser.zero_grad()
        value = loss(model(images), images)
        value.backward()
        optimiser.step()
        history.append(value.item())
    assert history[-1] < 0.5 * history[0]


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("resnet", {"embedding": "cnn"}),
        ("resnet", {"mask_ratio": 75}),
        ("resnet", {"width": 18}),
        ("simmim", {"mask_ratio": 0}),
        ("simmim", {"cell": 0}),
    ],
)
def test_impossible_settings_are_explained(network, method, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        METHODS[method](network, **settings)


@each_method
def test_misfitting_images_and_masks_are_refused(network, method):
    model = METHODS[method](network)
    with pytest.raises(ValueError, match="multiples of 16"):
        model(grey(40, 32))
    with pytest.raises(ValueError, match="match the images"):
        model(grey(32, 32), torch.ones(2, 1, 2, 2))


def test_mae_refuses_masks_that_tokens_cannot_follow(network):
    model, images = METHODS["vit"](network), grey(32, 32)
    uneven = torch.zeros_like(images)
    uneven[0, :, :16] = 1
    for hidden in (uneven, draw_mask(images, cell=4, ratio=0.5)):
        with pytest.raises(ValueError, match="whole 16 px patches"):
            model(images, hidden)
