"""Writes an evening's files, some of which may be open in another program."""

from dataclasses import dataclass, field
from glob import escape
from pathlib import Path

from ....data import Message, write_atomically


def spare_of(path: Path, entry: int) -> Path:
    return path.with_suffix(f".list-{entry}{path.suffix}")


@dataclass
class Files:
    """Those of one list of orders, which is known by its journal `entry`."""

    entry: int
    warnings: list[Message] = field(default_factory=list)
    _told: set[Path] = field(default_factory=set)

    def write(self, path: Path, content: bytes) -> Path:
        """Returns where it is. Windows lets nobody replace a file that a spreadsheet has open."""
        self._told.add(path)
        try:
            return _kept(path, content)
        except OSError:
            self._told.add(spare := _kept(spare_of(path, self.entry), content))
            self.warnings.append(Message.of("sheet.in_use", name=path.name, spare=spare.name))
            return spare

    def remove_others(self, folder: Path, *beginnings: str) -> None:
        """What an earlier list left under such names."""
        found = {path for start in beginnings for path in folder.glob(f"{escape(start)}*")}
        for path in sorted(found - self._told):
            try:
                path.unlink()
            except OSError:
                self.warnings.append(Message.of("sheet.out_of_date", name=path.name))


def _kept(path: Path, content: bytes) -> Path:
    if not path.is_file() or path.read_bytes() != content:
        write_atomically(path, content)
    return path
