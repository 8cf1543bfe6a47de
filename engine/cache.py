"""Results of features, fits and predictions, kept under a hash of all that they depend on."""

import datetime as dt
import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
import platformdirs
import pyarrow as pa
import safetensors.numpy

from ..data import InputError
from ..models import State

Result = TypeVar("Result")

_WAIT_SECONDS = 60
# It does not wait for the disk, since what a power cut damages is found and worked out again.
_SCHEMA = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB);
    CREATE TABLE IF NOT EXISTS uses (key TEXT PRIMARY KEY, day INTEGER) WITHOUT ROWID;
"""
_NOTE_USE = """
    INSERT INTO uses VALUES (?, ?)
    ON CONFLICT (key) DO UPDATE SET day = excluded.day WHERE day < excluded.day
"""
_CHECK_BYTES = 4
_MOST_DAYS = 10_000
# These say nothing against the file, so a new one would not help.
_NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")


def hash_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def pack(arrays: State) -> bytes:
    return safetensors.numpy.save({name: np.array(a, order="C") for name, a in arrays.items()})


def unpack(content: bytes) -> State:
    return safetensors.numpy.load(content)


def pack_parts(parts: Mapping[str, bytes]) -> bytes:
    return safetensors.numpy.save({k: np.frombuffer(part, np.uint8) for k, part in parts.items()})


def unpack_parts(content: bytes) -> dict[str, bytes]:
    return {name: part.tobytes() for name, part in unpack(content).items()}


def pack_frame(frame: pd.DataFrame) -> bytes:
    """The same bytes, whether the frame was joined from parts or has been unpacked."""
    table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).combine_chunks()
    content, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_stream(content, table.schema, options=options) as writer:
        writer.write_table(table)
    return content.getvalue().to_pybytes()


def unpack_frame(content: bytes) -> pd.DataFrame:
    return pa.ipc.open_stream(content).read_pandas()


class Cache:
    """A SQLite file. Each `put` is one transaction, so a killed run keeps what it finished.

    A damaged entry counts as missing, and a damaged file is begun again.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._database: sqlite3.Connection | None = None

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """The entries that exist."""
        query, keys = "SELECT CAST(value AS BLOB) FROM results WHERE key = ?", list(keys)
        rows = self._use(lambda db: [(k, v) for k in keys for (v,) in db.execute(query, (k,))])
        self._use(lambda db: _note_use(db, (key for key, _ in rows)))
        return {k: v[_CHECK_BYTES:] for k, v in rows if v and v == _checked(k, v[_CHECK_BYTES:])}

    def put(self, entries: Mapping[str, bytes]) -> None:
        rows = [(key, _checked(key, value)) for key, value in entries.items()]
        query = "REPLACE INTO results VALUES (?, ?)"
        self._use(lambda db: (db.executemany(query, rows), _note_use(db, entries)))

    def prune(self, keep_days: int) -> int:
        """Drops the entries not used in that many days, today included. Returns how many stay."""

        def drop(db: sqlite3.Connection) -> int:
            db.execute("DELETE FROM uses WHERE day <= ?", (_today() - keep_days,))
            db.execute("DELETE FROM results WHERE key NOT IN (SELECT key FROM uses)")
            return db.execute("SELECT count(*) FROM results").fetchone()[0]

        kept = self._use(drop)
        self._use(lambda db: db.execute("VACUUM"))
        return kept

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _use(self, action: Callable[[sqlite3.Connection], Result], heal: bool = True) -> Result:
        try:
            if self._database is None:
                self._database = sqlite3.connect(self._path or ":memory:", timeout=_WAIT_SECONDS)
                self._database.executescript(_SCHEMA)
            with self._database:
                return action(self._database)
        # SQLite's message quotes a damaged schema, and then it is not text.
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            self.close()
            is_damage = not getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE)
            if not (heal and is_damage and self._path):
                raise InputError(
                    f"The cache '{self._path}' cannot be used: {error}. Check that its disk has "
                    "room, or name another folder with `cache=`. Deleting it loses only time."
                ) from None
            self._path.unlink(missing_ok=True)
        return self._use(action, heal=False)


def _today() -> int:
    return dt.date.today().toordinal()


def _note_use(db: sqlite3.Connection, keys: Iterable[str]) -> None:
    today = _today()
    db.executemany(_NOTE_USE, ((key, today) for key in keys))


def _checked(key: str, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key.encode())).to_bytes(_CHECK_BYTES) + value


def empty_cache() -> closing[Cache]:
    """One that knows nothing, and leaves nothing behind."""
    return closing(Cache(None))


def open_cache(named: str | Path | None) -> closing[Cache]:
    """In the folder that is named, or else in the user's own."""
    path = _file_in(named)
    path.parent.mkdir(parents=True, exist_ok=True)
    return closing(Cache(path))


class Pruned(NamedTuple):
    file: Path
    freed_bytes: int
    kept_bytes: int
    kept_entries: int


def prune_cache(cache: str | Path | None = None, keep_days: int = 0) -> Pruned:
    """Delete cached results. Only time is lost, and a run may be going meanwhile.

    Parameters
    ----------
    cache
        The cache's folder. By default, the user's.
    keep_days
        Keep the results that were used in this many calendar days, today included.

    Examples
    --------
    >>> prune_cache(keep_days=0).kept_entries
    0
    """
    if not 0 <= keep_days <= _MOST_DAYS:
        raise InputError(f"The days to keep must be from 0 to {_MOST_DAYS:,}, not {keep_days}.")
    if not (path := _file_in(cache)).is_file():
        return Pruned(path, 0, 0, 0)
    before = path.stat().st_size
    with open_cache(cache) as results:
        kept = results.prune(keep_days)
    after = path.stat().st_size
    return Pruned(path, max(before - after, 0), after, kept)


def _file_in(named: str | Path | None) -> Path:
    if (folder := Path(named or platformdirs.user_cache_path("basisline"))).is_file():
        raise InputError(f"'{folder}' is a file. Name a folder with `cache=`.")
    return folder / "cache.sqlite"
