"""Segments as they travel to and from a client: classes from 1, in the order of the segments' names."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from ussl_monai.io import Clip
from ussl_monai.io.atomic import replacing
from ussl_monai.io.errors import Refusal, reading
from ussl_monai.io.formats import identify
from ussl_monai.io.placement import Placement, place
from ussl_monai.io.volume import Volume, open_volume

CHECKED = "checked"
_NOT_LABELS = ("background", "foreground_scribbles", "background_scribbles")

# Each segment's name, by its layer and value.
Names = dict[tuple[int, int], str]


@dataclass(frozen=True)
class Upload:
    """`classes` (T, H, W), and where the segment `checked` is painted."""

    classes: NDArray[np.uint8]
    marks: NDArray[np.bool_]


def digest_frames(classes: NDArray[np.uint8]) -> list[str]:
    return [hashlib.sha256(frame.tobytes()).hexdigest()[:16] if frame.any() else "" for frame in classes]


def write_nrrd(file: Path, classes: NDArray[np.uint8], clip: Clip) -> None:
    """With pynrrd, since ITK takes many seconds to load."""
    import nrrd

    header = {
        "space": "left-posterior-superior",
        "space directions": clip.grid.affine[:3, :3].T,
        "space origin": clip.grid.origin,
        "kinds": ["domain"] * 3,
    }
    with replacing(file) as scratch:
        nrrd.write(str(scratch), classes, header, compression_level=1, index_order="C")


def read_upload(
    file: Path, label_info: Sequence[Mapping[str, Any]], segments: Sequence[str], clip: Clip, name: str
) -> Upload:
    """Read a label map or a .seg.nrrd, matching its segments to `segments` by name. `name` is the clip's."""
    upload = Upload(np.zeros(clip.frames.shape, np.uint8), np.zeros(clip.frames.shape, bool))
    with reading(Path(f"The label for {name}")), file.open("rb") as stream:
        found = identify(stream)
        if found is None or found.name not in ("NIfTI", "NRRD"):
            raise Refusal("it is not a NIfTI or NRRD file", "Set the plugin's file extension to .nii.gz")
        names = _header_names(stream) if found.name == "NRRD" else {}
        volume = open_volume(file, stream, found.name)
        # Slicer saves a segmentation with nothing in it as a small block, anywhere.
        if names and not any(plane.any() for plane in volume.planes()):
            return upload
        placement = _placement(volume, clip, cropped=bool(names))
        names = names or _listed_names(label_info or [{"name": segment} for segment in segments])
        for plane, *outputs in zip(volume.planes(), *map(placement.view, vars(upload).values()), strict=True):
            if plane.any():
                _paint(np.atleast_3d(plane), names, segments, *outputs)
    return upload


def _placement(volume: Volume, clip: Clip, *, cropped: bool) -> Placement:
    """By geometry alone: a label that merely has the right size may be flipped, or another clip's."""
    if volume.grid and (placement := place(volume.size, volume.grid, clip.size, clip.grid)):
        return placement
    # Slicer may crop a segmentation to its paint, which a dab in a corner takes to the very first pixel.
    fits = cropped and np.less_equal(volume.size, clip.size).all()
    if volume.grid and fits and (placement := place(volume.size, volume.grid, volume.size, clip.grid)):
        return placement
    sizes = " and the clip's is ".join("x".join(map(str, size)) for size in (volume.size, clip.size))
    cause = "its spacing, origin or direction differs" if volume.size == clip.size else f"its size is {sizes}"
    raise Refusal(f"it is not on the clip's grid ({cause})", "Paint on the volume that the server gave")


def _header_names(stream: BinaryIO) -> Names:
    import nrrd

    header = nrrd.read_header(stream)
    stream.seek(0)
    if any(key.replace(" ", "").lower() == "datafile" for key in header):
        raise Refusal("its header names another file", "Send it as one .nrrd or .nii.gz")
    prefixes = [key.removesuffix("Name") for key in header if re.fullmatch(r"Segment\d+_Name", key)]
    return {(int(header[f"{p}Layer"]), int(header[f"{p}LabelValue"])): header[f"{p}Name"] for p in prefixes}


def _listed_names(label_info: Sequence[Mapping[str, Any]]) -> Names:
    """Slicer numbers the segments by their place in this list. Its `idx` also counts those it left out."""
    stated = {(0, int(entry["idx"])): str(entry["name"]) for entry in label_info if "idx" in entry}
    kept = [entry for entry in label_info if entry["name"] not in _NOT_LABELS]
    ordered = sorted(kept, key=lambda entry: entry.get("idx", 0))
    return stated | {(0, value): str(entry["name"]) for value, entry in enumerate(ordered, 1)}


def _paint(layers: NDArray, names: Names, segments: Sequence[str], classes: NDArray, marks: NDArray) -> None:
    choice = f"Use only {', '.join(segments)}"
    for layer, plane in enumerate(np.moveaxis(layers, -1, 0)):
        for value in np.unique(plane[plane != 0]).tolist():
            name, where = names.get((layer, value)), plane == value
            if name in _NOT_LABELS:
                continue
            if name is None:
                raise Refusal(f"it has the value {value:g}, which is no segment's", choice)
            if name not in segments:
                raise Refusal(f"the segment '{name}' is not one that the model learns", choice)
            if name == CHECKED:
                marks[where] = True
            elif np.isin(classes[where], (0, segments.index(name) + 1)).all():
                classes[where] = segments.index(name) + 1
            else:
                raise Refusal(f"the segment '{name}' overlaps another", "Give each pixel to one")
