"""The ways in which people name a mask after its clip."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from ussl_monai.io.formats import CLIP_SUFFIXES

_MASK = re.compile(r"(mask|seg|segmentation|label|labelmap|annotation|gt|groundtruth|truth)s?(tr|ts)?")
_IMAGE = re.compile(r"(image|img|clip|sweep|scan|video|volume|dicom)s?(tr|ts)?")
_NNUNET_CHANNEL = "0000"

Words = tuple[str, ...]


@dataclass(frozen=True)
class Pairing:
    """Each paired clip's mask, and why each other mask has no clip."""

    masks: dict[str, str]
    unpaired: dict[str, str]


def is_named_as_mask(name: str) -> bool:
    """Whether a path relative to the data folder has a word such as `mask`, `seg` or `labels`."""
    return any(map(_MASK.fullmatch, _words(name)))


def pair_masks(clips: Sequence[str], masks: Sequence[str]) -> Pairing:
    """Pair only where one mask fits one clip. Both are paths relative to the data folder."""
    by_name = defaultdict(list)
    for clip in clips:
        words = _words(_without_suffix(clip))
        whole = _words(PurePosixPath(clip).name)
        # A mask with no name but its kind, such as Slicer's Segmentation.seg.nrrd, fits any clip beside it.
        keys = {_plain(words), _plain(whole), ("/", *_folders(clip))}
        for key in keys | ({_plain(words[:-1])} if words[-1:] == [_NNUNET_CHANNEL] else set()):
            by_name[key].append(clip)

    claims, unpaired = defaultdict(list), {}
    for mask in masks:
        fits = next(filter(None, (_nearest(mask, by_name.get(key, [])) for key in _keys(mask))), [])
        if len(fits) == 1:
            claims[fits[0]].append(mask)
        else:
            unpaired[mask] = f"it fits several clips ({_some(fits)})" if fits else "no clip has its name"
    for clip, own in claims.items():
        if len(own) > 1:
            unpaired |= dict.fromkeys(own, f"its clip has several masks ({clip}: {_some(own)})")
    return Pairing({clip: own[0] for clip, own in claims.items() if len(own) == 1}, unpaired)


def _keys(mask: str) -> list[Words]:
    """The names that its clip may have, the likelier first."""
    plain = _plain(_words(_without_suffix(mask)))
    if not plain:
        return [plain, ("/", *_folders(mask))]
    # A last word may say what is outlined, as in case1_tumour, or count the masks, as in case1_mask_2.
    last = re.split(r"[\W_]+", _without_suffix(mask).strip("_"))[-2:]
    extra = len(last) == 2 and (not last[1].isdigit() or _MASK.fullmatch(last[0].casefold()))
    shorter = plain[: len(plain) - len(_plain(_words(last[-1])))]
    return [plain, shorter] if extra and shorter else [plain]


def _nearest(mask: str, clips: list[str]) -> list[str]:
    """The clips in the mask's own folder or its parallel; failing those, any whose path has its folders."""
    own = _folders(mask)

    def passes_through(clip: str) -> bool:
        rest = iter(_folders(clip))
        return all(folder in rest for folder in own)

    return [clip for clip in clips if _folders(clip) == own] or list(filter(passes_through, clips))


def _words(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=Mask|Seg|Label)", " ", unicodedata.normalize("NFC", text))
    words = re.findall(r"[^\W\d_]+|\d+", spaced.casefold())
    return re.sub(r"\bground truth\b", "groundtruth", " ".join(words)).split()


def _without_suffix(name: str) -> str:
    """Only known extensions are dropped, since DICOM files are often named by a dotted UID."""
    file = PurePosixPath(name).name
    suffix = next((suffix for suffix in CLIP_SUFFIXES if file.lower().endswith(suffix)), "")
    return file[: len(file) - len(suffix)]


def _plain(words: Sequence[str]) -> Words:
    return tuple(word for word in words if not (_MASK.fullmatch(word) or _IMAGE.fullmatch(word)))


def _folders(name: str) -> Words:
    """Without those, such as images and masks, that only say what kind of file they hold."""
    return tuple(filter(None, (" ".join(_plain(_words(part))) for part in PurePosixPath(name).parent.parts)))


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
