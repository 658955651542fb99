import io
import json
import shutil
import stat
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.bundles.running import rows, run
from tests.bundles.sharing.commands import edit, edited, members, rezip, ussl
from ussl_monai.apps.bundles import BUNDLES
from ussl_monai.apps.sharing import configs

TOP = "bone_segmentation"
# scripts/make_sample_pack.py made it.
SAMPLE = Path(__file__).with_name("packs") / "format_1.zip"


@pytest.fixture
def files(bone_pack):
    return members(bone_pack)


def refusal(file, *options):
    """The message of an unpacking that must leave nothing behind."""
    before = set(file.parent.rglob("*"))
    message = ussl("unpack", file, file.parent / "new/bundle", *options, fails=True)
    assert set(file.parent.rglob("*")) == before
    return message


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


def test_the_committed_pack_still_opens_and_predicts(wrists, tmp_path):
    ussl("unpack", SAMPLE, tmp_path, "--configs", "installed")
    (row,) = rows(run(tmp_path, "inference", dataset_dir=min(wrists.rglob("*.dcm"))) / "predictions.csv")
    assert (row["status"], int(row["frames_with_mask"]) > 0) == ("ok", True)


def test_the_committed_pack_opens_under_a_later_releases_configs(tmp_path, monkeypatch):
    later = shutil.copytree(BUNDLES / TOP / "configs", tmp_path / TOP / "configs")
    shutil.copy(BUNDLES / TOP / "LICENSE", later.parent)
    monkeypatch.setattr(configs, "BUNDLES", tmp_path)
    edit(later / "inference.json", batch_size=1, added=True)
    (later / "multi_gpu.yaml").rename(later / "renamed.yaml")
    assert "--configs installed" in ussl("unpack", SAMPLE, tmp_path / "new", fails=True)
    ussl("unpack", SAMPLE, tmp_path / "new", "--configs", "installed")
    ours, arrived = ({f.name: f.read_bytes() for f in d.iterdir()} for d in (later, tmp_path / "new/configs"))
    assert arrived == ours | {"metadata.json": members(SAMPLE)["configs/metadata.json"]}


def test_a_sound_pack_arrives_whole_and_overwrites_nothing(bone_pack, files, tmp_path):
    assert "Configs are code" in ussl("unpack", bone_pack, tmp_path)
    assert "already in use" in ussl("unpack", bone_pack, tmp_path, fails=True)
    arrived = (file for file in tmp_path.rglob("*") if file.is_file())
    assert {file.relative_to(tmp_path).as_posix(): file.read_bytes() for file in arrived} == files


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("member", "size", "fault"),
    [
        (f"{TOP}/../escaped", 1, "outside the bundle's folder"),
        (f"{TOP}/configs/..\\..\\escaped.json", 1, "outside the bundle's folder"),
        ("/configs/escaped.json", 1, "outside the bundle's folder"),
        (link(f"{TOP}/configs/linked.json"), 1, "a link"),
        (f"{TOP}/timm.py", 1, "no part of a pack"),
        (f"{TOP}/configs/train.json", 1, "there twice"),
        (f"{TOP}/configs/unlisted.json", 1, "checksum"),
        (f"{TOP}/configs/large.json", 2**21, "more than any pack holds"),
        (f"{TOP}/wheels/ussl_monai-1.whl", 2**27, "more than any pack holds"),
    ],
)
def test_a_member_that_does_not_belong_is_refused(files, tmp_path, member, size, fault):
    assert fault in refusal(rezip(tmp_path / "in.zip", files, (member, bytes(size))))


def test_damage_and_newer_versions_are_refused(bone_pack, files, tmp_path):
    file = tmp_path / "in.zip"
    file.write_bytes(bone_pack.read_bytes()[:-100])
    assert "cut short" in refusal(file)
    assert "model.json does not match" in refusal(
        rezip(file, files | {"models/model.json": b"{}"}, sums=False)
    )
    lacking = {name: content for name, content in files.items() if name != "models/model.pt"}
    assert "lacks 'models/model.pt'" in refusal(rezip(file, lacking, sums=False))
    assert "ussl pack did not make it" in refusal(rezip(file, {"LICENSE": b""}))
    for change, fault in ({"format_version": 2}, "version 2"), ({"package_version": "99.0"}, "99.0 or later"):
        assert fault in refusal(rezip(file, files | {"pack.json": edited(files["pack.json"], **change)}))
    inflating = rezip(io.BytesIO(), {}, ("data/0", bytes(2**20))).getvalue()
    assert "more than its size" in refusal(rezip(file, files | {"models/model.pt": inflating}))


@pytest.mark.parametrize("name", ["model", "pretrained"])
def test_other_results_than_the_senders_are_refused(files, tmp_path, name):
    stream = io.BytesIO()
    np.save(stream, np.load(io.BytesIO(files[f"self_test/{name}.npy"])) * 1.01)
    file = rezip(tmp_path / "in.zip", files | {f"self_test/{name}.npy": stream.getvalue()})
    assert f"self-test of {name}.pt failed: its results differ" in refusal(file)


def test_changed_configs_are_shown_and_run_only_with_consent(files, tmp_path):
    sign, name = tmp_path / "it ran", "configs/inference.json"
    inferer = json.loads(files[name])["inferer"] | {"_requires_": f"$open({str(sign)!r}, 'w').close()"}
    file = rezip(tmp_path / "in.zip", files | {name: edited(files[name], inferer=inferer)})
    changed = [line for line in refusal(file).splitlines() if line.startswith("+ ")]
    assert (len(changed), "it ran" in changed[-1]) == (2, True)

    ussl("unpack", file, tmp_path / "ours", "--configs", "installed")
    assert (tmp_path / "ours" / name).read_bytes() == (BUNDLES / TOP / name).read_bytes()
    assert not sign.exists()
    assert "it ran" in ussl("unpack", file, tmp_path / "theirs", "--configs", "packed")
    assert sign.exists()


def test_logging_metadata_and_new_overlays_are_code_too(files, tmp_path):
    changes = {
        "configs/logging.conf": files["configs/logging.conf"] + b"class=mine.Handler\x1b[2K\n",
        "configs/metadata.json": edited(files["configs/metadata.json"], note="$import mine"),
        "configs/extra.yaml": b"run: $mine()",
    }
    for (name, content), shown in zip(changes.items(), ("Handler\\x1b", "$import", "$mine"), strict=True):
        message = refusal(rezip(tmp_path / "in.zip", files | {name: content}))
        assert (f"+++ {name}" in message, shown in message, "\x1b" in message) == (True, True, False)
