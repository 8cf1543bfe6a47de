"""A file's bytes as text, and writing a file so that nobody meets half of it."""

import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from .errors import InputError

_ENCODINGS = ("utf-8", "gb18030")
_MARKED = ("utf-16le", "utf-16be")
_MARK_BYTES = b"\xef\xbb\xbf\xff\xfe"


def decoded(name: str | Path, raw: bytes) -> str:
    """The text of a file in UTF-8, else in GB18030, or in UTF-16 with a byte-order mark."""
    if not raw.lstrip(_MARK_BYTES):
        return ""  # The library takes empty text for a failure, and logs it.
    from bs4 import UnicodeDammit

    read = UnicodeDammit(raw, user_encodings=_ENCODINGS)
    text, guessed = read.unicode_markup, read.original_encoding not in _ENCODINGS + _MARKED
    if not text or guessed or read.contains_replacement_characters or "\0" in text:
        raise InputError(f"{name} is not UTF-8, GB18030 or UTF-16 text. Save it as UTF-8.")
    return text.removeprefix("\ufeff")


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content` in one step."""
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Replaces the files in order, once all are on the disk, so a full disk spoils none."""
    drafts = {path: path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp") for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with drafts[path].open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()
