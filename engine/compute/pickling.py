"""Sends work to another process, with all of the user's code that it needs."""

import io
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cloudpickle
from backtrader.lineseries import Lines
from backtrader.metabase import AutoInfoClass

from ...data import InputError
from ..code.user_errors import locate_user_error, user_error_message
from ..code.user_modules import UserCode, user_modules


def portable(function: Callable[..., Any], code: UserCode) -> Callable[..., Any]:
    """`function` as it can be sent. Its arguments must hold nothing of the user's."""
    written = io.BytesIO()
    try:
        _Pickler(written).dump(function)
    except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Your class uses something that cannot be sent to a worker ({error}). Open or make "
            "it inside a method, or run in one process with `jobs=1`."
        ) from None
    return _Sent(written.getvalue(), code)


@dataclass(frozen=True)
class _Sent:
    function: bytes
    code: UserCode

    def __call__(self, *arguments: Any) -> Any:
        try:
            with locate_user_error():
                user_modules.receive(self.code)
                return pickle.loads(self.function)(*arguments)
        except Exception as error:
            # A user's or a library's exception may not survive the journey back.
            if not (fault := user_error_message(error)):
                raise
        raise InputError(fault)


class _Pickler(cloudpickle.Pickler):
    """backtrader files each class's parameters and lines in its own modules, as if importable."""

    def reducer_override(self, obj: Any) -> Any:
        roots = (AutoInfoClass, Lines)
        if isinstance(obj, type) and issubclass(obj, roots) and obj not in roots:
            return type, (obj.__name__, obj.__bases__, dict(vars(obj)))
        return super().reducer_override(obj)
