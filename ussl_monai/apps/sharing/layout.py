"""The pack format: a MONAI bundle in a zip, with `pack.json`, checksums and a self-test."""

import re
from dataclasses import dataclass

FORMAT_VERSION = 1
INFO, CHECKSUMS, MODEL_CARD = "pack.json", "SHA256SUMS", "docs/README.md"
METADATA, TEST_INPUT = "configs/metadata.json", "self_test/input.npy"
MODEL, ENCODER = "model", "pretrained"

# All that a pack may hold. MONAI puts a bundle's folder on Python's path, so a stray module would be run.
TEXT = re.compile(
    r"pack\.json|SHA256SUMS|LICENSE|docs/README\.md"
    r"|configs/[a-z0-9_]+\.(json|yaml|conf)|models/(model|pretrained)\.json"
)
BINARY = re.compile(
    r"models/(model|pretrained)\.pt|self_test/(input|model|pretrained)\.npy|wheels/ussl_monai-[\w.+-]+\.whl",
    re.ASCII,
)


@dataclass(frozen=True)
class PackInfo:
    """`pack.json`.

    Attributes:
        weights: `model`, `pretrained` or both.
        fps: Of the self-test's input.
    """

    bundle: str
    package_version: str
    weights: list[str]
    fps: float | None
    format_version: int = FORMAT_VERSION
