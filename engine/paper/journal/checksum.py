"""A checksum kept beside a journal, since SQLite itself would read a flipped bit as a figure."""

import zlib
from contextlib import suppress
from pathlib import Path

from ....data import InputError
from ....data.files import write_atomically

_SUFFIX = ".check"
# SQLite counts its commits in these bytes of its header.
_COMMITS = slice(24, 28)
_BYTES_AT_ONCE = 2**18


def verify_checksum(journal: Path) -> bool:
    """Whether the journal is known to be intact. Raises if it is known not to be.

    Nothing is known after a kill, or if another program or a backup has changed it.
    """
    checksum = journal.with_suffix(_SUFFIX)
    if not checksum.is_file():
        return False
    was, now = checksum.read_bytes(), _sum(journal)
    if was != now and was.split()[:1] == now.split()[:1]:
        raise InputError(
            f"'{journal}' is damaged: its bytes have changed since it was last used. Restore it "
            f"from a backup. If you have just done so, delete '{checksum}'."
        )
    checksum.unlink()
    return was == now


def write_checksum(journal: Path) -> None:
    """A full disk may prevent it, which costs only the next check."""
    with suppress(OSError):
        write_atomically(journal.with_suffix(_SUFFIX), _sum(journal))


def _sum(journal: Path) -> bytes:
    with journal.open("rb") as file:
        commits, total = file.read(_COMMITS.stop)[_COMMITS], 0
        file.seek(0)
        while part := file.read(_BYTES_AT_ONCE):
            total = zlib.crc32(part, total)
    return f"{commits.hex()} {total:08x}".encode()
