"""Each step, as the bundle configures it, against the paper. Parameters are read back from the pixels."""

from pathlib import Path

import numpy as np
import pytest
import torch
from monai.bundle import ConfigParser
from monai.data import MetaTensor
from monai.transforms import Compose
from scipy import ndimage, stats

from ussl_monai import transforms as ut

CONFIGS = Path(__file__).parents[2] / "bundles/lung_sliding/configs"
N = 2000


def pipeline(name, recipe="paper"):
    parser = ConfigParser()
    parser.read_config(CONFIGS / ("train.json" if name == "finetune" else "pretrain.json"))
    parser["recipe"] = recipe
    return parser.get_parsed_content(
        "train#augment#transforms" if name == "finetune" else f"augmentations#{name}"
    )


def run(step, images, **more):
    step.set_random_state(seed=0)
    return step({"image": images, **more})["image"]


def changed(step, image, prob):
    """The results for those of N copies of `image` that the step changed, which must be `prob` of them."""
    images = image.expand(N, *image.shape)
    results = run(step, images)
    moved = (results != images).flatten(1).any(dim=1)
    assert moved.float().mean() == pytest.approx(prob, abs=0.04 if prob < 1 else 0.002)
    return results[moved]


def assert_uniform(values, low, high, slack=0.01):
    values, span = np.asarray(values, float), high - low
    assert values.min() == pytest.approx(low, abs=slack * span)
    assert values.max() == pytest.approx(high, abs=slack * span)
    assert stats.kstest(values, "uniform", args=(low, span)).statistic < 0.06


def grey(size=8):
    return torch.full((1, size, size), 128.0)


def two_tone():
    return torch.tensor([[[80.0, 120.0]]])


def ramps(size=64):
    """Channel 0 holds each pixel's row and channel 1 its column, as shares of the size."""
    steps = (torch.arange(size) + 0.5) / size
    return torch.stack(torch.meshgrid(steps, steps, indexing="ij"))


def crop_boxes(results):
    """(top, height, width), from pixels far enough in to be clear of the border."""
    height = 2 * (results[:, 0, 48, 0] - results[:, 0, 16, 0])
    width = 2 * (results[:, 1, 0, 48] - results[:, 1, 0, 16])
    return results[:, 0, 16, 0] - height * 16.5 / 64, height, width


def test_the_steps_come_in_the_papers_order():
    names = {name: [type(step).__name__[4:-1] for step in pipeline(name)] for name in ("mmode", "byol")}
    assert names["mmode"] == ["MModeCrop", "HorizontalFlip", "Blur", "Noise", "Speckle", "EitherOrder"]
    assert names["byol"] == ["MModeCrop", "HorizontalFlip", "EitherOrder", "Blur", "Solarize"]


@pytest.mark.parametrize(("name", "prob", "deepest"), [("mmode", 0.8, 0.5), ("byol", 1.0, 0.7)])
def test_crop(name, prob, deepest):
    top, height, width = crop_boxes(changed(pipeline(name)[0], ramps(), prob))
    assert_uniform(height * width, 0.08, 1.0)
    assert (width / height).min() == pytest.approx(3 / 4, abs=0.01)
    assert (width / height).max() == pytest.approx(4 / 3, abs=0.01)
    assert top.min() > -1e-3
    assert (top + height).max() < 1 + 1e-3
    assert deepest - 0.03 < top.max() < (0.501 if name == "mmode" else 0.76)


def test_crop_equals_scipys():
    images = np.random.default_rng(0).uniform(0, 255, (20, 2, 21, 34))
    step = ut.RandMModeCrop(prob=1, max_top=1).set_random_state(seed=0)
    results = step(images)
    for image, result, width, height, across, down in zip(images, results, *step.draws.values(), strict=True):
        rows = (1 - height) * down * 21 + height * np.arange(0.5, 21) - 0.5
        columns = (1 - width) * across * 34 + width * np.arange(0.5, 34) - 0.5
        places = np.meshgrid([0, 1], rows, columns, indexing="ij")
        np.testing.assert_allclose(
            result, ndimage.map_coordinates(image, places, order=1, mode="nearest"), atol=0.01
        )


@pytest.mark.parametrize("name", ["mmode", "byol"])
def test_only_the_fast_crop_always_keeps_a_shallow_line(name):
    line, images = torch.linspace(0.03, 0.6, N), ramps().expand(N, -1, -1, -1)
    kept = {}
    for recipe in ("paper", "fast"):
        top, height, _ = crop_boxes(run(pipeline(name, recipe)[0], images, line=line.tolist()))
        kept[recipe] = ((top < line) & (line < top + height)).float().mean()
    assert kept["fast"] == 1
    assert kept["paper"] < 0.9


@pytest.mark.parametrize(("name", "index"), [("mmode", 1), ("byol", 1), ("finetune", 3)])
def test_flip_reverses_time(name, index):
    image = torch.arange(6.0).reshape(1, 2, 3)
    assert (changed(pipeline(name)[index], image, 0.5) == image.flip(-1)).all()


@pytest.mark.parametrize(("name", "index", "extent"), [("mmode", 2, (1, 10)), ("byol", 3, (13, 13))])
def test_blur(name, index, extent):
    step, point = pipeline(name)[index], torch.zeros(1, 31, 31)
    point[0, 15, 15] = 1
    results = run(step, point.expand(N, -1, -1, -1))[step.transform.chosen, 0]
    assert len(results) / N == pytest.approx(0.5, abs=0.04)
    reach = results.sum(dim=0) > 0
    assert (reach.any(dim=1).sum(), reach.any(dim=0).sum()) == extent
    torch.testing.assert_close(results.sum(dim=(1, 2)), torch.ones(len(results)))
    # Very narrow kernels leave the neighbour at 0, which reads as a sigma of 0.
    sigma = (-0.5 / (results[:, 15, 16] / results[:, 15, 15]).log()).sqrt().clamp(min=0.1)
    assert_uniform(sigma, 0.1, 2.0)


def test_blur_equals_scipys():
    image = np.random.default_rng(0).uniform(0, 255, (1, 20, 30))
    result = ut.RandBlur(prob=1, kernel=(13, 13), sigma=(1.5, 1.5))(image)
    np.testing.assert_allclose(
        result[0], ndimage.gaussian_filter(image[0], 1.5, mode="mirror", radius=6), atol=1e-3
    )


def test_noise_has_a_random_mean_and_sigma():
    noise = (changed(pipeline("mmode")[3], grey(64), 0.5) - 128).flatten(1)
    assert_uniform(noise.mean(dim=1), -10, 10, slack=0.05)
    assert_uniform(noise.std(dim=1), 0, 25, slack=0.03)
    assert np.abs(np.corrcoef(noise[:50]) - np.eye(50)).max() < 0.1


def test_noise_is_normal_and_new_in_each_pixel():
    step = ut.RandNoise(prob=1, mean=(0, 0), sigma=(1, 1)).set_random_state(seed=0)
    noise = (step(torch.full((3, 1, 333, 101), 128.0)) - 128).flatten()
    assert stats.kstest(noise, "norm").pvalue > 0.01
    assert 3.5 < noise.abs().max() < 4.4
    for lag in (1, 2, 3, 4, 101, 333 * 101):
        assert abs(np.corrcoef(noise[lag:], noise[:-lag])[0, 1]) < 0.015


@pytest.mark.parametrize("step", [ut.RandBrightness, ut.RandContrast])
def test_images_that_are_not_chosen_stay_exactly_as_they_are(step):
    images, step = torch.randn(32, 1, 9, 7) * 255, step(prob=0.5).set_random_state(seed=0)
    moved = (step(images) != images).flatten(1).any(dim=1)
    assert np.flatnonzero(moved).tolist() == step.chosen.tolist()


def test_speckle_multiplies():
    image = grey(64) * torch.linspace(0, 1, 64)
    results = changed(pipeline("mmode")[4], image, 0.5)
    assert (results[..., 0] == 0).all()
    factors = (results / image)[..., 1:].flatten(1)
    assert factors.mean() == pytest.approx(1, abs=1e-3)
    assert_uniform(factors.std(dim=1), 0, 0.1, slack=0.03)


@pytest.mark.parametrize(
    ("name", "index", "either", "both"), [("mmode", 5, 0.96, 0.64), ("byol", 2, 0.8, 0.8)]
)
def test_brightness_and_contrast(name, index, either, both):
    results = changed(pipeline(name)[index], two_tone(), either).flatten(1)
    brightness = results.mean(dim=1) / 100
    contrast = (results[:, 1] - results[:, 0]) / 40 / brightness
    moved = [(factor - 1).abs() > 1e-5 for factor in (brightness, contrast)]
    assert (moved[0] & moved[1]).sum() / N == pytest.approx(both, abs=0.04)
    for factor, applied in zip((brightness, contrast), moved, strict=True):
        assert applied.sum() / N == pytest.approx(0.8, abs=0.04)
        assert_uniform(factor[applied], 0.6, 1.4)


def test_half_of_the_images_take_the_other_order():
    parts = [ut.RandBrightness(prob=1, factor=(2, 2)), ut.RandBrightnessShift(shift=(0.2, 0.2))]
    results = changed(ut.RandEitherOrderd(transforms=parts), torch.full((1, 1, 1), 10.0), 1).round()
    values, counts = results.unique(return_counts=True)
    assert values.tolist() == [10 * 2 + 51, (10 + 51) * 2]
    assert counts[0] / N == pytest.approx(0.5, abs=0.04)


def test_solarize():
    results = changed(pipeline("byol")[4], torch.tensor([[[0.0, 127, 128, 255]]]), 0.1)
    assert (results == torch.tensor([0.0, 127, 127, 0])).all()


def test_fine_tuning():
    contrast, shift, noise, _ = pipeline("finetune")
    assert_uniform(changed(contrast, two_tone(), 1).diff().flatten() / 40, 0.7, 1.0)
    assert_uniform((changed(shift, grey(1), 1).flatten() - 128) / 255, -0.1, 0.1)
    noisy = changed(noise, grey(64), 1).flatten(1)
    assert (noisy.std(dim=1) - 5).abs().max() < 0.3
    assert (noisy.mean(dim=1) - 128).abs().max() < 0.4


@pytest.mark.parametrize(("name", "named"), [("mmode", ut.MModeAugmentation), ("byol", ut.ByolAugmentation)])
def test_the_named_pipelines_are_the_bundles(name, named):
    images = torch.rand(1, 1, 32, 32).expand(64, -1, -1, -1) * 255
    before = images.clone()
    results = named().set_random_state(seed=0)(images)
    assert torch.equal(results, run(Compose(pipeline(name)), images))
    assert torch.equal(images, before)
    assert len(results.flatten(1).unique(dim=0)) == 64
    assert 0 <= results.min() <= results.max() <= 255.001
    assert not torch.equal(results, named().set_random_state(seed=1)(images))


def test_one_image_keeps_its_shape_and_metadata():
    image = MetaTensor(torch.randint(255, (1, 40, 24), dtype=torch.uint8), meta={"site": "a"})
    result = ut.MModeAugmentation()(image)
    assert (result.shape, result.dtype, result.meta["site"]) == ((1, 40, 24), torch.float32, "a")


def test_keys_share_their_draws():
    parts = [ut.RandBrightness(), ut.RandNoise()]
    steps = Compose([ut.RandMModeCropd(["a", "b"]), ut.RandEitherOrderd(["a", "b"], transforms=parts)])
    images = torch.rand(16, 1, 32, 32) * 255
    result = steps({"a": images, "b": images})
    assert torch.equal(result["a"], result["b"])
    assert not torch.equal(result["a"], images)


def test_augmentation_stays_on_the_batchs_device():
    images = torch.empty(8, 1, 32, 32, device="meta")
    for step in ut.ByolAugmentation().transforms:
        assert step(images).device == images.device


def test_fading_scales_the_depth_profile_and_leaves_the_motion():
    motion = torch.tensor([[[5.0, -5.0], [-2.0, 2.0]]])
    results = run(pipeline("motion", "fast")[2], (two_tone().mT + motion).expand(N, 1, 2, 2))
    profiles = results.mean(dim=-1, keepdim=True)
    torch.testing.assert_close(results - profiles, motion.expand_as(results), atol=1e-4, rtol=0)
    assert_uniform((profiles[:, 0, 1, 0] - 100) / 20, 0, 1)
    assert_uniform((100 - profiles[:, 0, 0, 0]) / 20, 0, 1)
