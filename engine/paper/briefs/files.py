"""Writes an evening's files, all or none, though some may be open in another program."""

import datetime as dt
import os
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ....data import InputError
from ....wording import Message

_GENERATED = (
    "orders/{}.list-*",
    "orders/{}.terminal*",
    "orders/{}.changes.*",
    "briefs/{}.*.list-*",
)


@contextmanager
def staged(contents: Mapping[Path, bytes], entry: int) -> Iterator[None]:
    """Writes drafts of the files that differ, and puts them in place if the block succeeds.

    Windows lets nobody replace a file that a spreadsheet has open. That one gets a fallback name,
    with the list's `entry`.
    """
    changed = [k for k, new in contents.items() if not _has(k, new)]
    drafts = {path: path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp") for path in changed}
    try:
        for path, draft in drafts.items():
            _write(draft, contents[path])
        yield
        for path, draft in drafts.items():
            try:
                draft.replace(path)
            except OSError:
                if not _has(_fallback_path(path, entry), contents[path]):
                    draft.replace(_fallback_path(path, entry))
        for path in (path for path, content in contents.items() if _has(path, content)):
            with suppress(OSError):
                _fallback_path(path, entry).unlink(missing_ok=True)
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()


def in_place(path: Path, entry: int) -> Path:
    """Where the file was written: at its fallback path, if that exists."""
    return fallback if (fallback := _fallback_path(path, entry)).is_file() else path


def remove_stale(folder: Path, session: dt.date, current: Collection[Path], entry: int) -> None:
    for path in _stale(folder, session, current, entry):
        with suppress(OSError):
            path.unlink()


def file_warnings(
    folder: Path, session: dt.date, current: Collection[Path], entry: int
) -> list[Message]:
    actual = {path: in_place(path, entry) for path in current}
    return [
        *(
            Message.of("sheet.in_use", name=k.name, spare=v.name)
            for k, v in actual.items()
            if k != v
        ),
        *(
            Message.of("sheet.out_of_date", name=k.name)
            for k in _stale(folder, session, current, entry)
        ),
    ]


def _stale(folder: Path, session: dt.date, current: Collection[Path], entry: int) -> list[Path]:
    """What an earlier list of the session has left."""
    found = {path for pattern in _GENERATED for path in folder.glob(pattern.format(session))}
    return sorted(found - {in_place(path, entry) for path in current} - {*current})


def _has(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _fallback_path(path: Path, entry: int) -> Path:
    return path.with_suffix(f".list-{entry}{path.suffix}")


def _write(draft: Path, content: bytes) -> None:
    try:
        draft.parent.mkdir(exist_ok=True)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(
            f"Nothing was changed, since '{draft.parent}' cannot be written to: {error.strerror}."
        ) from None
