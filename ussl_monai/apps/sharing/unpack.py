"""`ussl unpack`: a pack becomes a bundle, once it has passed every check."""

from pathlib import Path
from tempfile import TemporaryDirectory

from ussl_monai.apps.bundles import require_empty
from ussl_monai.apps.sharing import configs
from ussl_monai.apps.sharing.archive import open_archive
from ussl_monai.apps.sharing.description import task_of
from ussl_monai.apps.sharing.layout import MODEL_CARD
from ussl_monai.apps.sharing.outgoing import open_model
from ussl_monai.apps.sharing.self_test import run_self_test
from ussl_monai.io import InputError
from ussl_monai.io.digest import digest_file

_SAME_VERSION = "Install the versions that the sender has, or ask for a new pack"


def unpack(file: Path, folder: Path, *, use: str | None = None) -> str:
    """Returns what to tell the user.

    Args:
        use: Whose configs to run and keep where they differ: `packed` or `installed`. None refuses.
    """
    require_empty(folder)
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    with open_archive(file) as archive:
        info = archive.info
        installed = {
            n: c for n, c in configs.installed_files(info.bundle).items() if n.startswith("configs/")
        }
        packed = {name: archive.read(name) for name in archive.members if name.startswith("configs/")}
        foreign = configs.foreign_code(dict.fromkeys(installed, b"") | packed, installed)
        if foreign and use != "installed":
            print(*configs.differences(foreign, installed), sep="\n", flush=True)
        if foreign and use is None:
            raise InputError(
                f"{file} was not unpacked. Configs are code, and its own differ from the installed ones as "
                "shown above. Add --configs packed to run them, or --configs installed to do without them."
            )
        with TemporaryDirectory(prefix=".unpack-", dir=nearest) as scratch:
            staged = Path(scratch)
            archive.extract(staged)
            for name in foreign if use == "installed" else ():
                (staged / name).unlink(missing_ok=True)
                if name in installed:
                    (staged / name).parent.mkdir(exist_ok=True)
                    (staged / name).write_bytes(installed[name])
            try:
                gap = run_self_test(staged, info)
            except InputError as error:
                advice = "It may need --configs packed" if foreign and use == "installed" else _SAME_VERSION
                raise InputError(
                    f"{file} was not unpacked. {configs.printable(str(error))} {advice}."
                ) from None
            task = task_of(open_model(staged, info.weights[0]).card)
            folder.mkdir(parents=True, exist_ok=True)
            for part in list(staged.iterdir()):
                part.rename(folder / part.name)

    whose = "the sender's, as you allowed" if foreign and use == "packed" else "the installed ones"
    return "\n".join(
        [
            f"Unpacked {file} into {folder}. Its SHA-256 is {digest_file(file)}",
            f"Task: {configs.printable(task)}",
            f"Configs are code. This bundle's are {whose}.",
            f"The checksums match, and the self-test differs from the sender's by at most {gap:.1g}.",
            f"{folder / MODEL_CARD} is the model card. Fine-tune with --init {info.weights[0]}.",
        ]
    )
