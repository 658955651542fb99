"""The options of the commands for sharing. Heavy imports wait until they are needed."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

MIN_PATIENTS = 5

Bundle = Annotated[Path, Argument(help="A trained bundle's folder.")]
MinPatients = Annotated[int, Option(min=1, help="Withhold numbers that rest on fewer patients.")]


class Configs(StrEnum):
    packed = "packed"
    installed = "installed"


def pack(
    bundle_dir: Bundle,
    output: Annotated[Path, Option(help="A new zip file.")],
    encoder_only: Annotated[bool, Option("--encoder-only", help="Only the pretrained weights.")] = False,
    wheel: Annotated[Path | None, Option(help="A wheel of this package, to go with it.")] = None,
    with_edits: Annotated[
        bool, Option("--with-edits", help="Send your own text in the configs, once you have read it.")
    ] = False,
    min_patients: MinPatients = MIN_PATIENTS,
) -> None:
    """Write a zip for another site: configs, weights, model card and self-test, and no patient data."""
    from ussl_monai.apps.sharing.pack import pack

    echo(
        pack(
            bundle_dir,
            output,
            least=min_patients,
            encoder_only=encoder_only,
            wheel=wheel,
            with_edits=with_edits,
        )
    )


def unpack(
    file: Annotated[Path, Argument(help="A zip from ussl pack.")],
    folder: Annotated[Path, Argument(help="A new or empty folder, which becomes the bundle.")],
    configs: Annotated[
        Configs | None,
        Option(help="Configs are code. Whose to run, if the pack's are not the installed ones."),
    ] = None,
) -> None:
    """Check a pack, run its self-test, and make a bundle of it."""
    from ussl_monai.apps.sharing.unpack import unpack

    echo(unpack(file, folder, use=configs))


def summary(
    results: Annotated[Path, Argument(help="The output folder of an evaluation with --split all.")],
    output: Annotated[Path, Option(help="A new JSON file.")],
    name: Annotated[str | None, Option(help="What to call your site. Default: nothing.")] = None,
    by_site: Annotated[
        bool, Option("--by-site", help="One unnamed cohort for each value of the manifest's site column.")
    ] = False,
    min_patients: MinPatients = MIN_PATIENTS,
) -> None:
    """Write an evaluation's aggregate scores, to send back to the model's site."""
    from ussl_monai.apps.sharing.summary import write_summary

    echo(write_summary(results, output, least=min_patients, name=name, by_site=by_site))


def merge(
    summaries: Annotated[list[Path], Argument(help="Files from ussl summary, all of one model.")],
    output: Annotated[Path | None, Option(help="A new CSV file for the table.")] = None,
) -> None:
    """Set several sites' summaries in one table, with their mean and standard deviation."""
    from ussl_monai.apps.sharing.summary import merge_summaries

    echo(merge_summaries(summaries, output))


def export(
    bundle_dir: Bundle,
    output: Annotated[Path, Option(help="A new ONNX file.")],
    min_patients: MinPatients = MIN_PATIENTS,
) -> None:
    """Write the model as ONNX, with its preprocessing and threshold, and check it against PyTorch."""
    from importlib.util import find_spec

    from ussl_monai.io import InputError

    if not all(map(find_spec, ("onnx", "onnxruntime", "onnxscript"))):
        raise InputError("Export needs ONNX. Install it with: pip install onnx onnxruntime onnxscript")
    from ussl_monai.apps.sharing.export import export_onnx

    echo(export_onnx(bundle_dir, output, least=min_patients))


COMMANDS = (pack, unpack, summary, merge, export)
