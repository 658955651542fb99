"""The `ussl` command, for what is not a bundle run. Heavy imports wait until a command needs them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ussl_monai.apps.label.cli import label, setup_label
from ussl_monai.apps.sharing.cli import COMMANDS
from ussl_monai.apps.study.cli import study

app = typer.Typer(
    help="Self-supervised learning from ultrasound, as MONAI bundles. For research; not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    # The bundles spell --dataset_dir, and most programs --dataset-dir. Here both work.
    context_settings={"token_normalize_func": lambda token: token.replace("-", "_")},
)


@contextmanager
def _short_errors() -> Iterator[None]:
    from ussl_monai.io.errors import short_message

    try:
        yield
    except Exception as error:
        if message := short_message(error):
            raise SystemExit(message) from None
        raise


@app.command()
def demo(
    output: Annotated[Path, typer.Option(help="A new folder, or an earlier demo's.")] = Path("ussl-demo"),
    init: Annotated[
        str, typer.Option(help="Starting weights: imagenet (downloaded), random, or a file.")
    ] = "imagenet",
    bundle: Annotated[str | None, typer.Option(help="Only lung_sliding, or only bone_segmentation.")] = None,
) -> None:
    """Simulate scans, then pretrain, train, evaluate and predict on them. Takes a few minutes."""
    from ussl_monai.apps.demo import run_demo

    with _short_errors():
        run_demo(output, init=init, only=bundle)


@app.command()
def init(
    bundle: Annotated[str, typer.Argument(help="lung_sliding or bone_segmentation")],
    folder: Annotated[Path, typer.Argument(help="A new or empty folder, which becomes the bundle.")],
) -> None:
    """Make an untrained copy of a bundle, to hold one project's models, splits and runs."""
    from ussl_monai.apps.bundles import copy_bundle

    with _short_errors():
        copy_bundle(bundle, folder)
    typer.echo(f"Made {folder}. {folder / 'docs' / 'README.md'} has the commands to run.")


@app.command()
def inspect(
    path: Annotated[Path, typer.Argument(help="A clip, a folder or a manifest.")],
    output: Annotated[
        Path | None, typer.Option(help="A new folder for the contact sheet. Default: a temporary one.")
    ] = None,
    write_manifest: Annotated[
        Path | None, typer.Option(help="A new file for the folder's starting manifest.")
    ] = None,
    dataset_dir: Annotated[
        Path | None, typer.Option(help="Where a manifest's paths start. Default: its own folder.")
    ] = None,
    label_column: Annotated[str, typer.Option(help="The manifest's column of labels.")] = "label",
    patient_from: Annotated[
        str | None, typer.Option(help="Where no patient is named: folder, file or a regular expression.")
    ] = None,
) -> None:
    """Show what a file, folder or manifest holds, and what the bundles would skip and why."""
    from ussl_monai.apps.inspection.run import run_inspect

    with _short_errors():
        readable = run_inspect(
            path,
            output=output,
            new_manifest=write_manifest,
            dataset_dir=dataset_dir,
            label_column=label_column,
            patient_from=patient_from,
        )
    raise typer.Exit(0 if readable else 1)


app.command()(_short_errors()(study))
app.command()(_short_errors()(label))
app.command()(_short_errors()(setup_label))
for command in COMMANDS:
    app.command()(_short_errors()(command))


@app.command()
def review(
    first: Annotated[Path, typer.Argument(help="A trained lung bundle, or a weights file.")],
    second: Annotated[Path, typer.Argument(help="Another, of the same task and M-mode size.")],
    dataset_dir: Annotated[Path, typer.Option(help="The labelled clips.")],
    output: Annotated[Path, typer.Option(help="The page to write.")] = Path("review.html"),
    cases: Annotated[int, typer.Option(min=1, help="How many M-modes to show.")] = 12,
    seed: Annotated[int, typer.Option(help="Chooses the sample.")] = 0,
    split: Annotated[str, typer.Option(help="test, or all for an outside data set.")] = "test",
    manifest: Annotated[Path | None, typer.Option(help="As in evaluation.")] = None,
    patient_from: Annotated[str | None, typer.Option(help="As in evaluation.")] = None,
    label_column: Annotated[str | None, typer.Option(help="As in evaluation.")] = None,
    positive_label: Annotated[str | None, typer.Option(help="As in evaluation.")] = None,
) -> None:
    """Write a page on which your expert rates two lung models' Grad-CAM maps, blind to whose each is."""
    from ussl_monai.apps.review import write_review

    with _short_errors():
        count = write_review(
            first,
            second,
            dataset_dir,
            output,
            cases=cases,
            seed=seed,
            split=split,
            manifest=manifest,
            patient_from=patient_from,
            label_column=label_column,
            positive_label=positive_label,
        )
    typer.echo(f"Wrote {count} cases to {output}. Give that file to your expert to open in a browser.")
