import copy

import pytest
import torch
from torch import nn

from ussl_monai.networks.linear import WideLinear, widen_linears

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch lacks oneDNN")


@pytest.fixture(autouse=True)
def on_any_processor(monkeypatch):
    monkeypatch.setattr("ussl_monai.networks.linear._USE_ONEDNN", True)


@pytest.fixture
def networks():
    plain = nn.Sequential(nn.Linear(24, 40), nn.GELU(), nn.Sequential(nn.Linear(40, 7)))
    wide = copy.deepcopy(plain)
    widen_linears(wide)
    return plain, wide


def test_the_weights_keep_their_names(networks):
    plain, wide = networks
    assert (type(wide[0]), type(wide[2][0])) == (WideLinear, WideLinear)
    torch.testing.assert_close(wide.state_dict(), plain.state_dict(), rtol=0, atol=0)


# torch keeps small convolutions from oneDNN.
@pytest.mark.parametrize("count", [0, 1, 5, 400])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_values_and_gradients_are_those_of_torchs_layer(networks, dtype, count):
    tokens = torch.randn(3, 24, count, dtype=dtype, requires_grad=True)
    results = []
    for network in networks:
        output = network.to(dtype)(tokens.mT)
        results.append([output, *torch.autograd.grad(output.square().sum(), [tokens, *network.parameters()])])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)


def test_an_exported_graph_holds_ordinary_layers(networks):
    graph = str(torch.export.export(networks[1], (torch.randn(3, 24),)).graph)
    assert (graph.count("aten.linear"), "mkldnn" in graph) == (2, False)
