"""Every command with its arguments and options, from the typer app."""

import inspect
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from typer import Context
from typer.main import get_command

from basisline.cli.app import app

from .markdown import table


class Command(NamedTuple):
    name: str
    usage: str
    help: str
    parameters: str

    @property
    def summary(self) -> str:
        return " ".join(self.help.split("\n\n")[0].split())


def commands() -> list[Command]:
    """Those that can be run, with the members of a group such as `paper` last."""
    return sorted(_under("basisline", get_command(app)), key=lambda one: one.name.count(" "))


def _under(name: str, command: Any) -> Iterator[Command]:
    if hasattr(command, "commands"):
        for word, member in command.commands.items():
            yield from _under(f"{name} {word}", member)
        return
    context = Context(command)
    records = filter(None, (one.get_help_record(context) for one in command.params))
    rows = [(f"`{written}`", _as_sentences(meaning)) for written, meaning in records]
    yield Command(
        name,
        " ".join([name, *command.collect_usage_pieces(context)]),
        inspect.cleandoc(command.help),
        table(("Argument or option", "Meaning"), rows),
    )


def _as_sentences(meaning: str) -> str:
    """typer ends a help text with notes such as `[default: (all cores); x>=1]`."""
    text, notes = (
        re.split(r"(?:^|  )\[(.*)]$", meaning)[:2] if meaning.endswith("]") else (meaning, "")
    )
    plain = re.sub(
        r"([^; ]*<=x[^; ]*|x[<>][^; ]*)", r"range: `\1`", re.sub(r"\((.*)\)", r"\1", notes)
    )
    return " ".join(
        [text, *(f"{note[0].upper()}{note[1:]}." for note in plain.split("; ") if note)]
    )
