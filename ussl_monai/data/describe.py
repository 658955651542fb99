"""A description of transforms that changes whenever their output may."""

import functools
import inspect
import sys
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from types import CodeType

import numpy as np
import torch
from monai.transforms import Compose, Randomizable

from ussl_monai.data.notes import code_digest
from ussl_monai.io import InputError
from ussl_monai.io.digest import digest, digest_file


def describe(value: object, *, code: bool = False) -> object:
    """The classes and settings of a transform, as JSON values.

    MONAI's own cache hash pickles the transforms, which fails on a config's lambdas and misses a
    change of code. With `code`, digests of the source files and of lambdas are included.
    """
    inner = functools.partial(describe, code=code)
    match value:
        case Enum():
            return inner(value.value)
        case None | bool() | int() | float() | str():
            return value
        case Compose() if type(value) is Compose:
            return inner(value.transforms)
        case Randomizable():
            raise InputError(
                f"{type(value).__name__} is random, and preprocessing is cached. Put it in the augmentation."
            )
        case Mapping():
            return {str(key): inner(item) for key, item in value.items()}
        case list() | tuple():
            return [inner(item) for item in value]
        case set() | frozenset():
            return sorted(map(repr, value))
        case np.ndarray() | torch.Tensor():
            return digest(value.tolist())
        case functools.partial():
            return inner([value.func, value.args, value.keywords])
        case CodeType():
            return digest(value.co_code, value.co_names, inner(value.co_consts))
    if inspect.ismethod(value):
        return inner([value.__self__, value.__func__])
    if inspect.isfunction(value):
        if not code:
            return _name(value)
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [
            _name(value),
            _source(value),
            inner([value.__code__, value.__defaults__, cells, _refs(value)]),
        ]
    if inspect.isclass(value) or not hasattr(value, "__dict__") or not vars(value):
        # An address in a default repr would differ from run to run.
        plain = type(value).__repr__ is not object.__repr__
        return [repr(value) if plain else _name(type(value)), _source(type(value)) if code else None]
    settings = {"_target_": _name(type(value))} | {key: inner(item) for key, item in vars(value).items()}
    return settings | {"_source_": _source(type(value))} if code else settings


def cache_key(transform: object) -> str:
    return digest(describe(transform, code=True), code_digest())


def _name(definition: object) -> str:
    return f"{definition.__module__}.{getattr(definition, '__qualname__', '')}"


def _source(definition: object) -> str | None:
    file = getattr(sys.modules.get(definition.__module__), "__file__", None)
    return digest_file(Path(file)) if file and Path(file).is_file() else None


def _refs(function: object) -> list[object]:
    """The values of the `@references` in a config's lambda, which MONAI keeps in a table beside it."""
    table = getattr(function, "__globals__", {}).get("__local_refs", {})
    constants = getattr(function, "__code__").co_consts  # noqa: B009
    return [table[name] for name in constants if isinstance(name, str) and name in table]
