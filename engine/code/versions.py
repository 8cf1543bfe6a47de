"""The version of the code that a result depends on, and whether all of that code is built in."""

import datetime as dt
import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import FunctionType, MethodType

import numpy as np
from pydantic import BaseModel

from ...models import BandSettings, Chronos
from ...models.outside.estimators import PLAIN_LIBRARIES
from ...models.outside.regressor import RegressorSettings
from ..cache import hash_of
from .libraries import PACKAGE, installed_versions, required_versions, top_of
from .user_modules import user_sources

_VALUES = (str, int, float, bool, type(None), dt.date, list, tuple, dict)
NAME_A_REGRESSOR = (BandSettings, RegressorSettings)
"""The settings whose `regressor` may be `module:Class`."""


def hash_package(root: Path) -> str:
    """Of the packages under `root`, less the examples: the same in a clone and in a wheel."""
    packages = [init.parent for init in root.glob("*/__init__.py")]
    files = [file for one in packages if one.name != "examples" for file in one.rglob("[!.]*")]
    contents = (
        file.name.encode() + file.read_bytes().replace(b"\r\n", b"\n")
        for file in (*files, *root.glob("*.py*"), *root.glob("py.typed"))
        if file.is_file() and file.parent.name != "__pycache__"
    )
    return hash_of(sorted(hashlib.sha256(content).digest() for content in contents))


# Read on import, so that an upgrade under an open notebook does not give old code the new key.
_PACKAGE_HASH = hash_package(Path(__file__).parents[2])


def package_version() -> str:
    """A hash of Basisline's files and of the versions of the libraries that it requires."""
    return hash_of(_PACKAGE_HASH, required_versions())


def version_of(*things: object) -> str:
    """A hash of the code behind these classes, functions and objects, and all that they hold.

    A plug-in adds its source files. It may use any library, as Chronos uses optional ones.
    """
    parts = [part for thing in things for part in _parts(thing)]
    names = {name for part in parts for name in _names(part)}
    builtin = {(module, name) for module, name in names if top_of(module) == PACKAGE}
    sources = {s.text for module, _ in names - builtin for s in user_sources(module).values()}
    has_extras = not is_builtin(*things) or any(isinstance(part, Chronos) for part in parts)
    libraries = installed_versions() if has_extras else []
    return hash_of(package_version(), sorted(builtin), sorted(sources), libraries)


def is_builtin(*things: object) -> bool:
    """Whether these run no code of the user's, so that their results can be cached.

    A user's code may read files or the clock, and an object's `repr` may hide a setting.
    """
    return all(_is_builtin(part) for thing in things for part in _parts(thing))


def _is_builtin(part: object) -> bool:
    # LightGBM can be told to take its first splits, or its bins, from a file.
    if isinstance(part, NAME_A_REGRESSOR) and "forced" in str([*part.regressor_settings]):
        return False
    named = _regressor_name(part)
    return all(
        top_of(name[0]) == PACKAGE or (name == named and top_of(name[0]) in PLAIN_LIBRARIES)
        for name in _names(part)
    )


def _names(part: object) -> Iterator[tuple[str, str]]:
    """The module and the name of its code, and of the regressor that it names."""
    if not (type(part) in _VALUES or isinstance(part, np.generic)):
        code = part if isinstance(part, type | FunctionType | MethodType) else type(part)
        yield code.__module__ or "", code.__qualname__
    if named := _regressor_name(part):
        yield named


def _regressor_name(part: object) -> tuple[str, str] | None:
    name = isinstance(part, NAME_A_REGRESSOR) and part.regressor
    module, colon, attribute = name.partition(":") if isinstance(name, str) else ("", "", "")
    return (module, attribute) if colon else None


def _parts(thing: object) -> Iterator[object]:
    """`thing`, and all that it holds."""
    yield thing
    if isinstance(thing, BaseModel):
        thing = dict(thing)
    elif is_dataclass(thing) and not isinstance(thing, type):
        thing = [getattr(thing, field.name) for field in fields(thing)]
    if isinstance(thing, Mapping | list | tuple):
        for part in thing.values() if isinstance(thing, Mapping) else thing:
            yield from _parts(part)
