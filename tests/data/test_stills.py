import torch

from ussl_monai.data.stills import BatchStills


def test_stills_in_a_row_share_one_pass_and_keep_their_own_logits():
    lengths = [1, 1, 1, 1, 0, 1, 1, 5, 1]
    samples = [{"image": torch.full((n, 1, 2, 2), float(index))} for index, n in enumerate(lengths)]
    passes = []

    def network(frames):
        passes.append(frames[:, 0, 0, 0].tolist())
        return -frames

    batched = BatchStills(samples, 3)
    assert len(batched) == len(lengths)
    for sample, given in zip(batched, samples, strict=True):
        assert sample is given
        assert ("still" in sample) == (len(sample["image"]) == 1)
        if "still" in sample:
            assert torch.equal(sample["still"].predict(network), -sample["image"])
    assert passes == [[0, 1, 2], [3, 5], [6], [8]]
