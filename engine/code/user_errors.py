"""Finds the place in a user's code that an exception came from."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from ...data import InputError
from .libraries import is_users, source_files, top_of
from .user_modules import FILE_MODULE
from .versions import is_builtin

_NOTE = "In your code: "


@contextmanager
def locate_user_error(cls: type | None = None) -> Iterator[None]:
    """Adds the place to an exception as a note, which unlike a traceback survives a worker.

    `cls` is what runs inside. Unless it is built in, it is named for whatever fails there.
    """
    try:
        yield
    except SystemExit as stop:
        error = InputError(f"It called exit({stop.code!r}), which would end the run.")
        error.add_note(f"{_NOTE}{_place(stop, cls)}")
        raise error from None
    except Exception as error:
        if not _noted(error) and (place := _place(error, cls)):
            error.add_note(f"{_NOTE}{place}")
        raise


def user_error_message(error: BaseException) -> str | None:
    """A message with the file and the line; None if the error is not in a user's code."""
    if not (place := _noted(error) or _place(error, None)):
        return None
    cause = error.msg if isinstance(error, SyntaxError) else str(error)
    if not isinstance(error, InputError):
        cause = f"{type(error).__name__}: {cause}".removesuffix(": ")
    return f"{place}: {cause}"


def _noted(error: BaseException) -> str | None:
    notes = getattr(error, "__notes__", ())
    return next((note.removeprefix(_NOTE) for note in notes if note.startswith(_NOTE)), None)


def _place(error: BaseException, cls: type | None) -> str | None:
    """The innermost line that is the user's, or else the class."""
    if isinstance(error, SyntaxError) and str(error.filename).endswith(".py"):
        return f"{error.filename}, line {error.lineno or 1}"
    plugin = None if cls is None or is_builtin(cls) else cls
    home = plugin and top_of(plugin.__module__)
    frames = list(traceback.walk_tb(error.__traceback__))
    for frame, line in reversed(frames):
        module, code = str(frame.f_globals.get("__name__")), frame.f_code
        is_script = module == "__main__" or module.startswith(FILE_MODULE)
        if is_script or is_users(module) or top_of(module) == home:
            within = "" if code.co_name == "<module>" else f", in {code.co_name}"
            # cloudpickle blanks the code's file name on its way to a worker.
            return f"{frame.f_globals.get('__file__', code.co_filename)}, line {line}{within}"
    if plugin is None:
        return None
    path = source_files(top_of(plugin.__module__)).get(plugin.__module__)
    return f"{path}, in {plugin.__name__}" if path else plugin.__name__
