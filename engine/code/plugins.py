"""Finds a user's class from its name in a config."""

import hashlib
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import TypeVar

import backtrader as bt
import cloudpickle

from ...data import InputError
from ...data.errors import suggest
from .user_errors import locate_user_error
from .user_modules import FILE_MODULE, user_modules

Base = TypeVar("Base")


def names_a_class(kind: object) -> bool:
    """Whether a table's `kind` is for `load_class`, and not the name of a built-in kind."""
    return isinstance(kind, type) or (isinstance(kind, str) and ":" in kind)


def load_class(name: str | type, base: type[Base]) -> type[Base]:
    """The subclass of `base` itself, or named as `package.module:Class` or `file.py:Class`."""
    if isinstance(name, type):
        if not issubclass(name, base):
            raise InputError(f"{name.__name__} must be a subclass of {base.__name__}.")
        user_modules.include(name.__module__)
        return name
    where, _, attribute = name.rpartition(":")
    namespace = vars(_run_file(Path(where)) if where.endswith(".py") else load_module(where))
    found = {k: v for k, v in namespace.items() if isinstance(v, type) and issubclass(v, base)}
    if attribute not in found and where == "__main__":
        raise InputError(
            f"{attribute} was defined in a notebook or a script. Save it in a file, and set "
            f'kind = "file.py:{attribute}".'
        )
    if attribute not in found:
        raise InputError(
            f"'{where}' has no subclass of {base.__name__} named '{attribute}'. "
            + suggest(attribute, set(found) - {base.__name__})
        )
    return found[attribute]


def load_module(name: str) -> ModuleType:
    """A user's is read from disk again, once in each run."""
    try:
        if all(part.isidentifier() for part in name.split(".")):
            with locate_user_error():
                return user_modules.load(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
    raise InputError(f"Cannot import '{name}'. Is it installed? A file's name ends in .py.")


def name_of(cls: type) -> str:
    """As a config names it."""
    module = cls.__module__
    with suppress(KeyError):
        module = sys.modules[module].__file__ if module.startswith(FILE_MODULE) else module
    return f"{module}:{cls.__name__}"


def anchored(name: str, folder: Path) -> str:
    """`name`, with a relative `file.py:Class` taken to start from `folder`."""
    where, _, attribute = name.rpartition(":")
    return f"{(folder / where).resolve()}:{attribute}" if where.endswith(".py") else name


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"There is no file '{path}'. A path in a config starts from its folder.")
    path = path.resolve()
    with locate_user_error():
        module = user_modules.load(FILE_MODULE + hashlib.sha256(bytes(path)).hexdigest()[:16], path)
    # What the file read as it was run travels with its classes, to workers that lack the data.
    cloudpickle.register_pickle_by_value(module)
    return module


def analyzer_named(name: str) -> type:
    return backtrader_class(name, bt.Analyzer)


def backtrader_class(name: str, base: type) -> type:
    """An analyzer, an observer or a sizer: backtrader's, or a user's as `file.py:Class`."""
    if ":" in name:
        return load_class(name, base)
    kind = base.__name__.lower()
    bundled = vars(getattr(bt, f"{kind}s")).items()
    known = {k: v for k, v in bundled if isinstance(v, type) and issubclass(v, base)}
    if name not in known:
        raise InputError(f"backtrader has no {kind} '{name}'. {suggest(name, known)}")
    return known[name]
