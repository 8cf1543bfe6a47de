"""Finds a user's own class from its name in a config."""

import hashlib
import importlib
import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import TypeVar

import cloudpickle

from ..data import InputError, suggest
from .fingerprint import fingerprint, is_interactive

Base = TypeVar("Base")

FILE_MODULE = "basisline_plugin_"

_file_sources: dict[str, bytes] = {}


def load_class(name: str | type, base: type[Base]) -> type[Base]:
    """The subclass of `base` itself, or named as `package.module:Class` or `file.py:Class`."""
    if isinstance(name, type):
        if not issubclass(name, base):
            raise InputError(f"{name.__name__} must be a subclass of {base.__name__}.")
        return name
    where, _, attribute = name.rpartition(":")
    namespace = _run_file(Path(where)) if where.endswith(".py") else _import(where)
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


def name_of(cls: type) -> str:
    """As a config names it."""
    module = cls.__module__
    return f"{sys.modules[module].__file__ if module in _file_sources else module}:{cls.__name__}"


def anchored(name: str, folder: Path) -> str:
    """`name`, with a relative `file.py:Class` taken to start from `folder`."""
    where, _, attribute = name.rpartition(":")
    return f"{(folder / where).resolve()}:{attribute}" if where.endswith(".py") else name


def source_of(cls: type) -> list[bytes]:
    """What defines `cls` and its bases, so that an edit invalidates cached results."""
    return [_file_sources.get(base.__module__) or _module_source(base) for base in cls.__mro__]


def _module_source(cls: type) -> bytes:
    if is_interactive(cls):
        return fingerprint(cls)
    path = getattr(inspect.getmodule(cls), "__file__", None)
    return Path(path).read_bytes() if path and path.endswith(".py") else b""


def _run_file(path: Path) -> dict[str, object]:
    if not path.is_file():
        raise InputError(f"There is no file '{path}'. A path in a config starts from its folder.")
    source = path.read_bytes()
    # backtrader looks a class's module up by name. Each version of a file gets its own.
    name = f"{FILE_MODULE}{hashlib.sha256(source + bytes(path)).hexdigest()[:16]}"
    if name not in _file_sources:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        exec(compile(source, path, "exec"), vars(module))
        # Workers cannot import it, so it travels with their tasks.
        cloudpickle.register_pickle_by_value(module)
        _file_sources[name] = source
    return vars(sys.modules[name])


def _import(module: str) -> dict[str, object]:
    try:
        return vars(importlib.import_module(module))
    except (ModuleNotFoundError, ValueError, TypeError) as error:
        raise InputError(f"Cannot import '{module}': {error}. Is it installed?") from None
