"""A linear layer that uses the whole width of a CPU's vectors."""

import torch
from torch import nn
from torch.nn import functional

# torch multiplies matrices with MKL, which keeps to AVX2 on AMD's processors, where oneDNN is then twice as
# fast. With AVX2 alone the two are level.
_USE_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


class WideLinear(nn.Module):
    """Takes over the weight and bias of `linear`, and gives the same result to within float32 rounding.

    Scripts, traces and exported graphs hold an ordinary linear layer.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        if not torch.jit.is_scripting() and _suits_onednn(tokens):
            return functional.linear(tokens.to_mkldnn(), self.weight, self.bias).to_dense()
        return functional.linear(tokens, self.weight, self.bias)


@torch.jit.unused
def _suits_onednn(tokens: torch.Tensor) -> bool:
    recorded = torch.jit.is_tracing() or torch.compiler.is_compiling()
    plain = type(tokens) is torch.Tensor and tokens.is_cpu and tokens.dtype == torch.float32
    return _USE_ONEDNN and plain and not recorded and not torch.is_autocast_enabled("cpu")


def widen_linears(module: nn.Module) -> None:
    """Replace each `nn.Linear` in `module`. The weights keep their names."""
    for name, linear in list(module.named_modules()):
        if isinstance(linear, nn.Linear):
            module.set_submodule(name, WideLinear(linear))
