"""Finds an account's files after its project folder was moved or copied.

The journal has absolute paths, and where the account then was. A file that has come along stands
in the same place beside the account as it did.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath
from typing import Any

from ....wording import Message
from .database import Journal, is_copy_of

_CLASS = re.compile(r"(?<=\.py):\w+$")
_DEEPEST = 3
"""How far below its project's folder an account is looked for, if it has no record of that."""


@dataclass(frozen=True)
class Move:
    """All that was under `old` is under `new`."""

    old: PurePath
    new: Path

    def of(self, path: PurePath) -> Path | None:
        is_inside = type(path) is type(self.old) and path.is_relative_to(self.old)
        return self.new.joinpath(*path.relative_to(self.old).parts) if is_inside else None

    def has(self, path: PurePath) -> bool:
        return bool((found := self.of(path)) and found.exists())


def relocate_paths(journal: Journal, folder: Path, stored: Any) -> tuple[Any, list[Message]]:
    """`stored`, with each path as it is from `folder`; and which files were left behind."""
    folder, paths = folder.resolve(), [*_paths(stored)]
    if not (was := _absolute(journal.last("places").get("folder", ""))):
        move = _inferred(folder, paths)
        return _moved(stored, move) if move else stored, []
    moves = [Move(old, new) for old, new in zip(_up(was), _up(folder), strict=False)]
    moves = [move for move in moves if str(move.old) != str(move.new)]
    # The project's folder is the nearest that holds every file that has come along.
    if along := [move for move in moves if _adds_a_file(move, moves, paths)]:
        return _moved(stored, along[-1]), []
    beside = (path for path in paths if path.is_relative_to(was.parent) and len(was.parts) > 2)
    left = [] if folder.is_relative_to(was.parent) else [*map(str, beside)]
    return stored, [Message.of("paper.left_behind", paths=left)] if left else []


def _up(folder: Any) -> list[Any]:
    return [folder, *folder.parents][:-1]


def _adds_a_file(move: Move, moves: list[Move], paths: list[PurePath]) -> bool:
    """Whether a file has come along that no nearer folder holds."""
    nearer = moves[: moves.index(move)]
    return any(move.has(path) and not any(other.of(path) for other in nearer) for path in paths)


def _inferred(folder: Path, paths: list[PurePath]) -> Move | None:
    """A like-named file beside the account counts if the old one is gone, or has its twin."""
    for new, path in product(reversed(_up(folder)[: _DEEPEST + 1]), paths):
        for move in (Move(old, new) for old in reversed(path.parents[:-1])):
            if str(move.old) == str(new) or not move.has(path):
                continue
            depth = len(folder.relative_to(new).parts)
            beside = Path(move.old).glob("/".join("*" * depth)) if depth else [Path(move.old)]
            if not Path(path).exists() or any(is_copy_of(folder, other) for other in beside):
                return move
    return None


def _absolute(text: str) -> PurePath | None:
    """As the machine that wrote it would read it. A class's name is left off."""
    paths = (kind(_CLASS.sub("", text)) for kind in (PurePosixPath, PureWindowsPath))
    return next((path for path in paths if path.is_absolute()), None)


def _paths(value: Any) -> Iterator[PurePath]:
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _paths(item)
    elif isinstance(value, str) and (path := _absolute(value)):
        yield path


def _moved(value: Any, move: Move) -> Any:
    if isinstance(value, Mapping):
        return {key: _moved(item, move) for key, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, move) for item in value]
    if isinstance(value, str) and (path := _absolute(value)) and (found := move.of(path)):
        return f"{found}{''.join(_CLASS.findall(value))}"
    return value
