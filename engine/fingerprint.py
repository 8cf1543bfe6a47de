"""A hash of a class that has no file to hash, such as one defined in a notebook."""

import dis
import hashlib
import io
import pickle
import re
import uuid
from collections.abc import Iterator
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

# What Python, pydantic and backtrader derive from a class's own code and defaults.
_DERIVED = re.compile(r"__.*|_abc_.*|lines|params|plotinfo|plotlines")


def is_interactive(thing: type | FunctionType) -> bool:
    """Whether it cannot be imported, and so may differ each time that its name is defined."""
    return thing.__module__ in ("__main__", None) or "<locals>" in thing.__qualname__


def fingerprint(cls: type) -> bytes:
    """Covers its code, and the variables and other interactive code that it refers to."""
    written = io.BytesIO()
    try:
        _Describer(written).dump(cls)
    except (pickle.PicklingError, TypeError, ValueError, RecursionError):
        # It refers to something like an open file. A new hash each time is slow but never stale.
        return uuid.uuid4().bytes
    return hashlib.sha256(written.getvalue()).digest()


class _Describer(pickle.Pickler):
    """Writes code by its content, and not by its name or its cell. Nothing reads this back."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        # Without the memo, equal values give equal bytes whether or not they are one object.
        self.fast = True
        self._seen: set[object] = set()

    def reducer_override(self, obj: Any) -> Any:
        parts = self._parts(obj)
        return NotImplemented if parts is None else (tuple, (parts,))

    def _parts(self, obj: Any) -> list[Any] | None:
        if isinstance(obj, ModuleType):
            return [obj.__name__]
        if isinstance(obj, CodeType):
            return [obj.co_code, obj.co_consts, obj.co_names, obj.co_varnames]
        if isinstance(obj, property):
            return [obj.fget]
        if isinstance(obj, cached_property):
            return [obj.func]
        if isinstance(obj, classmethod | staticmethod):
            return [obj.__func__]
        if not isinstance(obj, type | FunctionType):
            # A decorated function, such as a cached or a compiled one, pickles as its name alone.
            wrapped = getattr(obj, "__wrapped__", None) if callable(obj) else None
            return [wrapped] if isinstance(wrapped, FunctionType) else None
        if not is_interactive(obj):
            return None
        if obj in self._seen:
            return [obj.__name__]
        self._seen.add(obj)
        return _class_parts(obj) if isinstance(obj, type) else _function_parts(obj)


def _class_parts(cls: Any) -> list[Any]:
    members = {
        name: value
        for name, value in vars(cls).items()
        if not name.startswith("__pydantic")
        and (isinstance(value, FunctionType) or not _DERIVED.fullmatch(name))
    }
    private = {k: v.default for k, v in getattr(cls, "__private_attributes__", {}).items()}
    fields = {k: v.default for k, v in getattr(cls, "__pydantic_fields__", {}).items()}
    params = dict(cls.params._getitems()) if hasattr(vars(cls).get("params"), "_getitems") else {}
    return [cls.__bases__, members, private, fields, params]


def _function_parts(function: FunctionType) -> list[Any]:
    known = function.__globals__ if function.__globals__.get("__name__") == "__main__" else {}
    return [
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        [cell.cell_contents for cell in function.__closure__ or ()],
        {name: known[name] for name in _globals_of(function.__code__) if name in known},
    ]


def _globals_of(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals_of(inner)
