"""Installing and importing MONAI Label beside numpy 2 and pydicom 3.

monailabel 0.8.5 requires pydicom-seg, which forces numpy 1 and cannot be imported with pydicom 3. Only DICOM
SEG conversion uses it, and MONAI Label's main branch has dropped it. So monailabel is installed without its
requirements, and an empty module stands in. A later release can become an ordinary extra, and this file go.
"""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from ussl_monai.io import InputError

MONAILABEL = "monailabel==0.8.5"
# What its server and its monaibundle app import. setuptools and legacy-cgi restore what Python has removed.
REQUIREMENTS = (
    "bcrypt",
    "cachetools",
    "dicomweb-client[gcp]",
    "einops",
    "expiring-dict",
    "expiringdict",
    "fastapi",
    "girder-client",
    "httpx",
    "legacy-cgi",
    "passlib",
    "psutil",
    "pydantic-settings",
    "pyjwt",
    "pynrrd",
    "python-multipart",
    "requests",
    "requests-toolbelt",
    "schedule",
    "setuptools",
    "shapely",
    "SimpleITK",
    "timeloop",
    "uvicorn",
    "watchdog",
)


def install_monailabel(constraint: Path | None = None) -> None:
    """Adds packages, holding those that are installed at their versions, or else at `constraint`'s."""
    with TemporaryDirectory() as scratch:
        held = Path(scratch) / "installed.txt"
        held.write_text(_pip("list", "--format=freeze", "--exclude-editable", "--exclude=monailabel"))
        _pip("install", "--no-warn-conflicts", f"--constraint={constraint or held}", *REQUIREMENTS)
    _pip("install", "--no-deps", MONAILABEL)


def _pip(*arguments: str) -> str:
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", *arguments]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        raise InputError("pip failed, for the reason above. Mend that, and run ussl setup-label again.")
    return result.stdout


def prepare_import() -> None:
    """Call before importing monailabel."""
    if not (find_spec("monailabel") and find_spec("fastapi")):
        raise InputError("MONAI Label is not installed. Run this once: ussl setup-label")
    sys.modules.setdefault("pydicom_seg", ModuleType("pydicom_seg"))
