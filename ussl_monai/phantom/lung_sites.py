"""The scanners of the lung phantom's imaginary hospitals."""

from dataclasses import dataclass

from ussl_monai.phantom.probe import Probe
from ussl_monai.phantom.screen import Layout


@dataclass(frozen=True)
class Site:
    """A scanner and its operators' habits. Pairs are ranges, from which each clip draws."""

    probe: Probe
    layout: Layout
    depth_mm: tuple[float, float]
    fps: tuple[int, int]
    dynamic_range_db: float
    extra_noise_db: float
    jpeg_quality: int


_SITES = {
    "linear": Site(
        Probe(width_mm=40, psf=(0.6, 1.4)),
        Layout((176, 176), title="PHANTOM LINEAR", grey_bar=True, ruler=True),
        depth_mm=(45, 60),
        fps=(20, 30),
        dynamic_range_db=50,
        extra_noise_db=0,
        jpeg_quality=90,
    ),
    "convex": Site(
        Probe(width_mm=40, radius_mm=45, psf=(0.55, 0.95)),
        Layout((184, 200), title="PHANTOM CONVEX", ruler=True),
        depth_mm=(65, 90),
        fps=(18, 25),
        dynamic_range_db=46,
        extra_noise_db=0,
        jpeg_quality=90,
    ),
    "handheld": Site(
        Probe(width_mm=22, radius_mm=20, beams=80, samples=128, psf=(0.6, 1.0)),
        Layout((160, 168), grey_bar=True),
        depth_mm=(55, 80),
        fps=(15, 20),
        dynamic_range_db=54,
        extra_noise_db=2,
        jpeg_quality=80,
    ),
}
SITES = tuple(_SITES)


def find_site(name: str) -> Site:
    if name not in _SITES:
        raise ValueError(f"The lung phantom has no site {name!r}. Choose from {', '.join(SITES)}.")
    return _SITES[name]
