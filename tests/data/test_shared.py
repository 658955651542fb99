import torch

from ussl_monai.data import SharePasses


def samples_of(*lengths):
    return [{"image": torch.full((n, 1, 2, 2), float(index))} for index, n in enumerate(lengths)]


def test_short_inputs_in_a_row_share_one_pass_and_keep_their_own_logits():
    samples, passes = samples_of(1, 1, 1, 1, 0, 1, 1, 5, 2, 1, 2, 2), []

    def network(images):
        passes.append(images[:, 0, 0, 0].tolist())
        return -images

    shared = SharePasses(samples, 3)
    assert len(shared) == len(samples)
    for sample, given in zip(shared, samples, strict=True):
        assert sample is given
        if "share" in sample:
            assert torch.equal(sample["share"].predict(network), -sample["image"])
    assert passes == [[0, 1, 2], [3, 5], [8, 8, 9]]


def test_a_long_input_is_handed_on_before_the_next_is_read():
    samples = iter(samples_of(1, 5, 2))
    shared = iter(SharePasses(samples, 3))
    assert [len(next(shared)["image"]) for _ in range(2)] == [1, 5]
    assert len(next(samples)["image"]) == 2
