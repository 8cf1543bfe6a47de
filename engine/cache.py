"""Results of features, fits and predictions, kept under a hash of all that they depend on."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import platformdirs
import safetensors.numpy

from .. import data, models, strategies
from ..data import InputError
from ..models import State

_NUMERIC_LIBRARIES = ("numpy", "scipy", "numba", "torch", "EMD-signal")
_WAIT_SECONDS = 60
_SCHEMA = "CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, value BLOB)"


def default_cache_folder() -> Path:
    return platformdirs.user_cache_path("basisline")


def hash_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def code_version() -> str:
    """A hash of the code and the libraries that forecasts are computed by."""
    folders = [Path(package.__path__[0]) for package in (data, models)]
    paths = [path for folder in folders for path in sorted(folder.glob("*.py"))]
    paths.append(Path(__file__).with_name("tasks.py"))
    return hash_of([path.read_bytes() for path in paths], [*map(version, _NUMERIC_LIBRARIES)])


@cache
def engine_version() -> str:
    """`code_version`, with the code and the exchange rules that backtests are computed by."""
    folders = (Path(__file__).parent, Path(strategies.__path__[0]))
    paths = [path for folder in folders for path in sorted(folder.glob("*.py"))]
    paths += sorted(Path(data.__path__[0]).glob("*.toml"))
    return hash_of(code_version(), version("backtrader"), [path.read_bytes() for path in paths])


def pack(arrays: State) -> bytes:
    return safetensors.numpy.save({name: np.array(a, order="C") for name, a in arrays.items()})


def unpack(content: bytes) -> State:
    return safetensors.numpy.load(content)


class Cache:
    """A SQLite file. Each `put` is one transaction, so a killed run keeps what it finished."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute(_SCHEMA)

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """The entries that exist."""
        query = "SELECT key, value FROM results WHERE key = ?"
        return dict(row for key in keys for row in self._database.execute(query, (key,)))

    def put(self, entries: Mapping[str, bytes]) -> None:
        with self._database:
            self._database.executemany("REPLACE INTO results VALUES (?, ?)", entries.items())


@contextmanager
def empty_cache() -> Iterator[Cache]:
    """One that knows nothing, and leaves nothing behind."""
    with closing(sqlite3.connect(":memory:")) as database:
        yield Cache(database)


@contextmanager
def open_cache(folder: Path) -> Iterator[Cache]:
    path = folder / "cache.sqlite"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(path, timeout=_WAIT_SECONDS)
        try:
            yield Cache(database)
        finally:
            database.close()
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"The cache '{path}' cannot be used: {error}. "
            "Delete it, which loses only time, or name another folder with --cache."
        ) from None
