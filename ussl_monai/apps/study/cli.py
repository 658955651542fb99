"""The options of `ussl study`. Heavy imports wait until they are needed."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo


def study(
    plan: Annotated[
        str | None, Argument(help="A YAML file, or a shipped plan. Leave out to list those.")
    ] = None,
    dataset_dir: Annotated[str | None, Option(help="The data, with its manifest.csv.")] = None,
    manifest: Annotated[str | None, Option(help="Another manifest: CSV, TSV or xlsx.")] = None,
    outside: Annotated[
        list[str] | None, Option(help="Another site's folder or manifest. Repeatable.")
    ] = None,
    bundle: Annotated[str | None, Option(help="Your own bundle's folder, which is left as it is.")] = None,
    output: Annotated[
        Path | None, Option(help="A new folder, or an earlier study's.", show_default="study-PLAN")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", help="For all cells: recipe=fast, train.epochs=5. Repeatable.")
    ] = None,
    seeds: Annotated[str | None, Option(help="How many, or which: 3 is 0,1,2.")] = None,
    folds: Annotated[
        int | None, Option(min=1, help="Cross-validate over this many folds of patients.")
    ] = None,
    split: Annotated[str | None, Option(help="Score test or val.")] = None,
    jobs: Annotated[int, Option(min=1, help="Runs at a time. They share the cores, or take a GPU each.")] = 1,
    dry_run: Annotated[bool, Option("--dry-run", help="Check, and show what would run.")] = False,
    show: Annotated[bool, Option("--show", help="Print the plan, to save and edit.")] = False,
) -> None:
    """Find out whether pretraining helps on your data. The same command resumes."""
    from ussl_monai.apps.study.shipped import find_plan, list_plans, parse_value
    from ussl_monai.io import InputError

    if plan is None:
        return echo(f"{list_plans()}\n\nTo edit one: ussl study NAME --show > my_plan.yaml")
    file = find_plan(plan)
    if show:
        return echo(file.read_bytes(), nl=False)
    overrides = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set is '{setting}'. Write NAME=VALUE, such as recipe=fast.")
        overrides[name.strip()] = parse_value(value)

    from ussl_monai.apps.study.plan import read_plan

    options = {"dataset_dir": dataset_dir, "manifest": manifest, "outside": outside or None, "bundle": bundle}
    listed = seeds and parse_value(f"[{seeds.strip('[]')}]" if "," in seeds else seeds)
    chosen = read_plan(file, options | {"seeds": listed, "folds": folds, "split": split}, overrides)

    from ussl_monai.apps.study.command import run_study

    return run_study(chosen, output or Path(f"study-{file.stem}"), jobs=jobs, dry_run=dry_run)
