"""Running `ussl`, and taking its zips apart."""

import hashlib
import json
import subprocess
import zipfile

from typer.testing import CliRunner

from ussl_monai.apps.cli import app


def ussl(*arguments, fails=False):
    """What it printed."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == int(fails), result.output
    return result.output


def members(file):
    """By their names inside the bundle."""
    with zipfile.ZipFile(file) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def rezip(file, files, *extra, sums=True):
    """A bone pack of `files`, with checksums that match them. `extra` are (member, content) as they stand."""
    if sums:
        listed = {name: content for name, content in files.items() if name != "SHA256SUMS"}
        lines = (f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in listed.items())
        files = listed | {"SHA256SUMS": "".join(lines).encode()}
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(f"bone_segmentation/{name}", content)
        for member, content in extra:
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, 1)
    return file


def commit_all(folder):
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    for step in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run([*git, *step], cwd=folder, check=True, capture_output=True)
    return folder


def edited(content, **changes):
    return json.dumps(json.loads(content) | changes).encode()


def edit(file, **changes):
    file.write_bytes(edited(file.read_bytes(), **changes))
