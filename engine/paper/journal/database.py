"""A paper account's SQLite file. Rows are only ever added, each under a timed entry."""

import datetime as dt
import json
import math
import sqlite3
import tomllib
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock
from safetensors import SafetensorError

from ....data import InputError
from ....data.exchange.spec import DEFAULT_MARKET, MarketSpec, load_spec
from ....data.table_formats import in_time_zone
from ....wording import Message
from ...accounting.records import typed_rows
from ...cache import unpack
from ...code.user_errors import user_error_message
from .. import clock
from ..clock import Clock
from .checksum import verify_checksum, write_checksum
from .schema import BOOKED_WITH, COLUMNS, FORMAT_VERSION, MIGRATIONS, migrate

_FILE, _LOCK = "journal.sqlite", "account.lock"

_READERS: dict[str, Callable[[Any], Any]] = {
    "config": tomllib.loads,
    "message": Message.from_json,
    "layout": lambda text: np.dtype([tuple(field) for field in json.loads(text)]),
    **dict.fromkeys(("notes", "decision", "positions"), json.loads),
    **dict.fromkeys(("arrays", "state"), unpack),
}
_STORED: dict[Any, Callable[[Any], Any]] = {
    dt.date: lambda day: str(day)[:10],
    int: int,
    float: float,
}
_LOADED: dict[Any, Callable[[Any], Any]] = {
    dt.date: dt.date.fromisoformat,
    float: lambda cell: math.nan if cell is None else cell,
}
_DISK_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")
_CHECK_DISK = "Check that the disk has room and can be written to, and try again."


class Journal:
    """All that is appended between two commits is one entry, kept whole or not at all."""

    def __init__(self, database: sqlite3.Connection, command: str) -> None:
        self._database, self._command = database, command
        self._entry: int | None = None

    def append(self, table: str, rows: pd.DataFrame) -> None:
        if not rows.empty:
            columns = [
                rows[name].to_numpy("datetime64[D]").astype(str) if kind is dt.date else rows[name]
                for name, kind in COLUMNS[table].items()
            ]
            self._insert(table, [*zip(*(column.tolist() for column in columns), strict=True)])

    def extend(self, table: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """A `reason` that is a message is stored as its English, and as a `message` in JSON."""
        columns, cells = COLUMNS[table].items(), []
        for row in rows:
            if isinstance(reason := row.get("reason"), Message):
                row = {**row, "reason": str(reason), "message": reason.to_json()}
            cells.append([_STORED.get(kind, _as_is)(row[name]) for name, kind in columns])
        self._insert(table, cells)

    def add(self, table: str, **row: Any) -> None:
        self.extend(table, [row])

    def _insert(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows and self._entry is None:
            entry = (self._command, clock.now().isoformat(timespec="milliseconds"))
            query = "INSERT INTO entries (command, written_at) VALUES (?, ?)"
            self._entry = self._database.execute(query, entry).lastrowid
        query = f"INSERT INTO {table} ({_names(table)}) VALUES (?{', ?' * len(COLUMNS[table])})"
        self._database.executemany(query, [(self._entry, *row) for row in rows])

    def read(self, table: str, where: str = "", **values: Any) -> pd.DataFrame:
        """The current rows, in the order written, each with its `entry`.

        They have those `values`, or else meet `where`, which is SQL that names them.
        """
        rows = self._select(table, BOOKED_WITH.get(table), where, values)
        return typed_rows(rows, {"entry": int, **COLUMNS[table]})

    def read_ever(self, table: str) -> pd.DataFrame:
        """With the rows that a later entry has replaced."""
        return typed_rows(self._select(table, None, "", {}), {"entry": int, **COLUMNS[table]})

    def rows(self, table: str, where: str = "", **values: Any) -> list[Any]:
        """As `read`, but as objects with an attribute a column. A `reason` is a message."""
        columns, rows = {"entry": int, **COLUMNS[table]}, []
        for cells in self._select(table, BOOKED_WITH.get(table), where, values):
            pairs = zip(columns.items(), cells, strict=True)
            row = {name: _LOADED.get(kind, _as_is)(cell) for (name, kind), cell in pairs}
            if "message" in row:
                row["reason"] = Message.from_json(row.pop("message"))
            rows.append(SimpleNamespace(**row))
        return rows

    def _select(
        self, table: str, marker: str | None, where: str, values: Mapping[str, Any]
    ) -> list[tuple]:
        condition = where or " AND ".join(["1", *(f"{name} = :{name}" for name in values)])
        query = f"SELECT {_names(table)} FROM {table} WHERE {condition}"
        if marker:
            latest = (
                f"SELECT strategy, date, MAX(entry) FROM {marker} WHERE {condition} GROUP BY 1, 2"
            )
            query += f" AND (strategy, date, entry) IN ({latest})"
        query += " ORDER BY date, rowid" if marker else " ORDER BY rowid"
        given = {k: str(v) if isinstance(v, dt.date) else v for k, v in values.items()}
        return self._database.execute(query, given).fetchall()

    @cached_property
    def spec(self) -> MarketSpec:
        """The account's market. One whose config names none has that of its calendar."""
        named = tomllib.loads(self.last("account")["config"]).get("market")
        return load_spec(named or self.last("calendars").get("name", DEFAULT_MARKET))

    @property
    def clock(self) -> Clock:
        return Clock(self.spec)

    def written_at(self, entry: int) -> dt.datetime:
        """On the exchange's clock."""
        query = "SELECT written_at FROM entries WHERE entry = ?"
        (stamp,) = self._database.execute(query, [entry]).fetchone()
        return self.clock.local(dt.datetime.fromisoformat(stamp))

    def last(self, table: str, where: str = "1", **values: str) -> Mapping[str, Any]:
        """The newest row that meets `where`, as SQLite has it; empty if there is none."""
        query = f"SELECT {_names(table)} FROM {table} WHERE {where} ORDER BY rowid DESC LIMIT 1"
        row = self._database.execute(query, values).fetchone() or ()
        return dict(zip(("entry", *COLUMNS[table]), row, strict=False))

    def count(self, table: str) -> int:
        """Of all its rows, which are numbered from 1 in `rowid`."""
        return self._database.execute(f"SELECT MAX(rowid) FROM {table}").fetchone()[0] or 0

    def last_entry(self, command: str) -> int:
        """The newest that `command` wrote, or 0."""
        query = "SELECT MAX(entry) FROM entries WHERE command = ?"
        return self._database.execute(query, [command]).fetchone()[0] or 0

    def timed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows` to show: `written_at`, on the exchange's clock, and no `entry` or `message`."""
        entries = dict(self._database.execute("SELECT entry, written_at FROM entries"))
        stamps = pd.to_datetime([*entries.values()], utc=True).tz_convert(self.spec.time_zone)
        times = pd.Series(stamps.tz_localize(None), [*entries])
        shown = rows.drop(columns=["entry", "message"], errors="ignore")
        return in_time_zone(shown.assign(written_at=times[rows["entry"]].to_numpy()), self.spec)

    def prepare(self, path: Path, is_intact: bool) -> None:
        """Brings it to our format, and reads all of it unless it is known to be intact."""
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        if version not in (known := [*MIGRATIONS, FORMAT_VERSION]):
            raise InputError(
                f"'{path}' has format {version}, and this Basisline reads formats "
                f"{', '.join(map(str, known))}. Upgrade Basisline, or restore it from a backup."
            )
        try:
            if version < FORMAT_VERSION:
                migrate(self._database, version)
            if not is_intact:
                self._read_all()
        except (ValueError, TypeError, KeyError, OverflowError, SafetensorError) as error:
            raise sqlite3.DatabaseError(str(error).partition("\n")[0].rstrip(".")) from None
        self._database.commit()

    def _read_all(self) -> None:
        if (verdict := self._database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise ValueError(verdict.splitlines()[-1])
        for table in COLUMNS:
            self.timed(rows := self.read(table))
            for column in _READERS.keys() & set(rows):
                for value in rows[column]:
                    _READERS[column](value)

    def commit(self) -> None:
        self._database.commit()
        self._entry = None

    def roll_back(self) -> None:
        self._database.rollback()
        self._entry = None


def create_journal(folder: Path, config: str, store: str, opening: pd.DataFrame) -> None:
    """It takes its name only once it is complete."""
    if folder.is_file():
        raise InputError(f"'{folder}' is a file. Name a folder for the account.")
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".{_FILE}.{uuid.uuid4().hex}.tmp"
    with FileLock(folder / _LOCK):
        if (folder / _FILE).exists():
            raise InputError(f"'{folder}' is already a paper account. Name another folder.")
        try:
            with closing(sqlite3.connect(draft)) as database:
                migrate(database, 0)
                journal = Journal(database, "init")
                journal.add("account", config=config, store=store)
                journal.add("places", folder=str(folder.resolve()))
                journal.append("opening", opening)
                journal.commit()
            draft.replace(folder / _FILE)
        except sqlite3.OperationalError as error:
            raise InputError(f"No account was made in '{folder}': {error}. {_CHECK_DISK}") from None
        finally:
            draft.unlink(missing_ok=True)
        write_checksum(folder / _FILE)


@contextmanager
def open_journal(folder: Path, command: str) -> Iterator[Journal]:
    """Waits for any other user of the account. What is not committed is dropped."""
    path = folder / _FILE
    if not path.is_file():
        raise InputError(f"'{folder}' is not a paper account. Make one with `paper_init()`.")
    with FileLock(folder / _LOCK):
        is_intact = verify_checksum(path)
        try:
            with closing(sqlite3.connect(path)) as database:
                journal = Journal(database, command)
                journal.prepare(path, is_intact)
                is_intact = True
                yield journal
        except sqlite3.DatabaseError as error:
            if user_error_message(error):
                raise
            is_disk = getattr(error, "sqlite_errorname", "").startswith(_DISK_ERRORS)
            remedy = _CHECK_DISK if is_disk else "If it is damaged, restore it from a backup."
            raise InputError(f"'{path}' cannot be used: {error}. {remedy}") from None
        finally:
            if is_intact:
                write_checksum(path)


def language_of(folder: Path) -> str:
    """Without waiting for the account, or checking it. English if it cannot be read."""
    with suppress(OSError, ValueError, TypeError, sqlite3.DatabaseError):
        (config,) = _peek(folder, "SELECT config FROM account ORDER BY rowid DESC LIMIT 1")
        return tomllib.loads(config).get("report", {}).get("language", "en")
    return "en"


def _peek(folder: Path, query: str) -> Any:
    address = f"{(folder / _FILE).resolve().as_uri()}?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
        return database.execute(query).fetchone()


def is_copy_of(folder: Path, other: Path) -> bool:
    """Whether two folders hold accounts that began as one."""
    begun = "SELECT written_at FROM entries LIMIT 1"
    try:
        is_another = (other / _FILE).is_file() and not other.samefile(folder)
        return is_another and _peek(other, begun) == _peek(folder, begun)
    except (OSError, sqlite3.DatabaseError):
        return False


def _as_is(cell: Any) -> Any:
    return cell


def _names(table: str) -> str:
    return ", ".join(f"[{name}]" for name in ("entry", *COLUMNS[table]))
