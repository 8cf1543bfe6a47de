"""The settings in which runs differ."""

from collections.abc import Mapping

from ...data.table_formats import TextTable
from ...engine import Run, dotted
from ..rendering.page import Block
from ..rendering.words import Words

_UNFOLDED_ROWS = 20


def differences_block(runs: Mapping[str, Run], say: Words) -> Block:
    """A model or a strategy that some runs lack takes one row, not one for each of its settings.

    A setting that some runs lack is folded: most often, an earlier version did not have it.
    """
    configs = [run.config.model_dump(exclude_none=True, exclude={"sweep"}) for run in runs.values()]
    settings = [dotted({**entries, "title": say.name(entries["title"])}) for entries in configs]
    parts = [
        {f"{k}.{name}" for k in ("models", "strategies") for name in entries[k]}
        for entries in configs
    ]
    partial = sorted(set.union(*parts) - set.intersection(*parts))
    rows, lacking = [], []
    for key in dict.fromkeys(key for entries in settings for key in entries):
        part = next((part for part in partial if key.startswith(f"{part}.")), None)
        asked = [
            entries for entries, has in zip(settings, parts, strict=True) if not part or part in has
        ]
        row = [key, *(_text(entries.get(key, say("undefined"))) for entries in settings)]
        if len({_text(entries[key]) for entries in asked if key in entries}) > 1:
            rows.append(row)
        elif any(key not in entries for entries in asked):
            (lacking if "." in key else rows).append(row)

    rows += [
        [part, *(say("yes" if part in entries else "no") for entries in parts)] for part in partial
    ]

    def table(rows: list[list[str]]) -> TextTable:
        headings = [say.heading("setting"), *map(say.name, runs)]
        return TextTable(headings, [False] * len(headings), rows)

    rest = rows[_UNFOLDED_ROWS:]
    blocks = [
        Block("", table(rows[:_UNFOLDED_ROWS])),
        say.block("more_differences", table(rest), folded=True, count=len(rest)),
        say.block("lacking_settings", table(lacking), folded=True, count=len(lacking)),
    ]
    return say.block("differences", blocks)


def _text(value: object) -> str:
    """The same for 2 as for 2.0."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
