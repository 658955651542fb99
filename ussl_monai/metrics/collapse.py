"""Signs that pretraining maps every image to the same embedding, or to a few."""

import torch
from torch.nn import functional


def spread(embeddings: torch.Tensor) -> float:
    """Mean deviation of the unit-length embeddings (B, D), scaled: 1 is evenly spread and 0 collapsed."""
    unit = functional.normalize(embeddings.float(), dim=1)
    return float(unit.std(dim=0).mean()) * unit.shape[1] ** 0.5


def effective_rank(embeddings: torch.Tensor) -> float:
    """How many directions the embeddings (B, D) use: the exponential entropy of their singular values."""
    singular = torch.linalg.svdvals(embeddings.float() - embeddings.float().mean(dim=0))
    return float(torch.special.entr(functional.normalize(singular, p=1, dim=0)).sum().exp())
