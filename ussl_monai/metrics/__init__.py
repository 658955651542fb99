"""Results for a clip, and scores for a set of them."""

from ussl_monai.metrics.classification import score
from ussl_monai.metrics.collapse import effective_rank, spread
from ussl_monai.metrics.verdict import Verdict

__all__ = ["Verdict", "effective_rank", "score", "spread"]
