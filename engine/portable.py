"""Sends a backtrader strategy that no worker could import to a worker all the same."""

import io
import pickle
import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Generic, TypeVar

import cloudpickle
from backtrader.lineseries import Lines
from backtrader.metabase import AutoInfoClass

from .plugins import FILE_MODULE

Value = TypeVar("Value")


@dataclass(frozen=True)
class Portable(Generic[Value]):
    value: Value

    def __reduce__(self) -> tuple[Any, ...]:
        written = io.BytesIO()
        _Pickler(written).dump(self.value)
        return _arrive, (written.getvalue(), [m for m in sys.modules if m.startswith(FILE_MODULE)])


class _Pickler(cloudpickle.Pickler):
    """backtrader files each class's parameters and lines in its own modules, as if importable."""

    def reducer_override(self, obj: Any) -> Any:
        roots = (AutoInfoClass, Lines)
        if isinstance(obj, type) and issubclass(obj, roots) and obj not in roots:
            return type, (obj.__name__, obj.__bases__, dict(vars(obj)))
        return super().reducer_override(obj)


def _arrive(content: bytes, modules: list[str]) -> Portable[Any]:
    # backtrader looks a class's module up by name.
    for name in modules:
        sys.modules.setdefault(name, ModuleType(name))
    return Portable(pickle.loads(content))
