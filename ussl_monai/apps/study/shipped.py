"""The plans that come with the package, and reading a plan's text."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from ussl_monai.io import InputError
from ussl_monai.io.errors import Refusal, reading

PLANS = {file.stem: file for file in sorted((Path(__file__).parent / "plans").glob("*.yaml"))}


def find_plan(name: str) -> Path:
    if (file := Path(name).expanduser()).is_file():
        return file.absolute()
    if name not in PLANS:
        raise InputError(f"'{name}' is neither a file nor a shipped plan. {suggest(name, PLANS)}")
    return PLANS[name]


def list_plans() -> str:
    return "\n".join(f"{name:<24}{load_plan(file)['title']}" for name, file in PLANS.items())


def load_plan(file: Path) -> Any:
    """As YAML 1.2. PyYAML reads the label `yes` as true and `1e-3` as text, and allows a key twice."""
    with reading(file):
        try:
            return YAML(typ="safe", pure=True).load(file)
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            place = f" near line {mark.line + 1}" if mark else ""
            cause = getattr(error, "problem", "it is not UTF-8 text")
            raise Refusal(f"not valid YAML{place} ({cause})", "Correct it") from error


def parse_value(text: str) -> Any:
    """A value from the command line. What is not YAML, such as some regular expressions, stays text."""
    try:
        return YAML(typ="safe", pure=True).load(text)
    except YAMLError:
        return text


def suggest(wrong: object, known: Iterable[str]) -> str:
    names = list(dict.fromkeys(known))
    close = difflib.get_close_matches(str(wrong), names, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(names)}."
