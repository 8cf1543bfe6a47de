"""The Parquet store: one file a table, named by a manifest that changes in one step."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from filelock import FileLock

from .errors import InputError
from .files import write_atomically
from .market import Market
from .market_builder import build_market
from .tables import TABLES, table_named

FORMAT_VERSION = 1


class Store:
    """A folder of market data."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self._manifest = self.folder / "store.json"

    def exists(self) -> bool:
        return self._manifest.is_file()

    def table(self, name: str) -> pd.DataFrame:
        """A whole table; empty if nothing of its kind was imported."""
        return self._read(name, self._files())

    def market(self) -> Market:
        """Everything in the store."""
        files = self._files()
        return build_market({name: self._read(name, files) for name in TABLES})

    def lock(self) -> FileLock:
        """Hold this from reading a table until writing it back."""
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "store.lock")

    def write(self, tables: Mapping[str, pd.DataFrame]) -> None:
        """Replace these tables, all or none."""
        before = self._files() if self.exists() else {}
        after = dict(before)
        for name, rows in tables.items():
            content = table_named(name).typed(rows).to_parquet(index=False)
            after[name] = f"{name}-{hashlib.sha256(content).hexdigest()[:16]}.parquet"
            write_atomically(self.folder / after[name], content)
        manifest = {"format_version": FORMAT_VERSION, "tables": after}
        write_atomically(self._manifest, json.dumps(manifest, indent=2).encode())
        # The previous files stay for one more write, since a run may be reading them.
        for name in TABLES:
            for path in self.folder.glob(f"{name}-{'[0-9a-f]' * 16}.parquet"):
                if path.name not in (before.get(name), after.get(name)):
                    path.unlink()

    def _files(self) -> dict[str, str]:
        if not self.exists():
            raise InputError(
                f"There is no store in '{self.folder}'. Make one with: "
                f"basisline data import FILES --store {self.folder}"
            )
        try:
            manifest = json.loads(self._manifest.read_bytes())
            version, files = manifest["format_version"], manifest["tables"]
        except (ValueError, KeyError, TypeError):
            raise self._damaged(self._manifest.name) from None
        if version != FORMAT_VERSION:
            raise InputError(
                f"The store '{self.folder}' has format {version}, and this Basisline reads "
                f"format {FORMAT_VERSION}. Upgrade Basisline."
            )
        return files

    def _read(self, name: str, files: Mapping[str, str]) -> pd.DataFrame:
        table = table_named(name)
        if name not in files:
            return table.empty()
        try:
            return pd.read_parquet(self.folder / files[name])
        except (OSError, ValueError):
            raise self._damaged(files[name]) from None

    def _damaged(self, file: str) -> InputError:
        return InputError(
            f"'{file}' in the store '{self.folder}' is missing or damaged. "
            "Restore it, or import the data into a new store."
        )
