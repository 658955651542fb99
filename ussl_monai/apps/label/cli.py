"""`ussl label` and `ussl setup-label`."""

from pathlib import Path
from typing import Annotated

import typer


def label(
    bundle: Annotated[Path, typer.Argument(help="A bundle's folder, trained or not. It keeps the labels.")],
    studies: Annotated[Path, typer.Option(help="The folder of clips. Nothing in it is changed.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0 takes any free one.")] = 8000,
    manifest: Annotated[
        Path | None, typer.Option(help="Patients, splits and earlier labels. Default: the folder's own.")
    ] = None,
    patient_from: Annotated[
        str | None,
        typer.Option(
            "--patient-from",
            "--patient_from",
            help="Where no patient is named: folder, file or a regular expression.",
        ),
    ] = None,
    device: Annotated[str | None, typer.Option(help="Default: the best one present.")] = None,
    train: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A setting of train.json. Repeatable.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(help="Write all labels to this new manifest, and start no server.")
    ] = None,
) -> None:
    """Start a MONAI Label server, to annotate in 3D Slicer, retrain and repeat."""
    from ussl_monai.apps.label.install import prepare_import

    if not export:
        prepare_import()
    from ussl_monai.apps.label.project import Project, parse_settings

    project = Project(bundle, studies, manifest, patient_from, device, parse_settings(train or []))
    if export:
        from ussl_monai.apps.label.cohort import export_labels

        typer.echo(export_labels(project, export))
    else:
        from ussl_monai.apps.label.server import serve

        serve(project, port)


def setup_label(
    constraint: Annotated[Path | None, typer.Option(help="A pip constraints file to follow instead.")] = None,
) -> None:
    """Install MONAI Label for `ussl label`, changing no package that is already installed."""
    from ussl_monai.apps.label.install import install_monailabel

    typer.echo("Installing MONAI Label; this takes a minute or two.")
    install_monailabel(constraint)
    typer.echo("Done. Start a server with: ussl label BUNDLE_DIR --studies DIR")
