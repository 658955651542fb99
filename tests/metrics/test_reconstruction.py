import pytest
import torch

from ussl_monai.metrics.reconstruction import masked_cosine_similarity


def test_each_image_is_scored_over_its_own_hidden_pixels():
    images = torch.tensor([[30.0, 40, 200], [255, 0, 9], [0, 0, 255]])
    pictures = torch.tensor([[0.6, 0.8, 0], [0.5, 0.5, 1], [0.1, 0.1, 1]])
    hidden = torch.tensor([1.0, 1, 0]).expand(3, 3)
    output = torch.stack([pictures, hidden], dim=1)[:, :, None]
    scores = masked_cosine_similarity(output, images[:, None, None])
    assert scores.tolist() == pytest.approx([1, 0.5**0.5, 0])
