"""The answers, maps and tables that a sweep's page has, whatever ranks its trials."""

from dataclasses import dataclass, replace
from itertools import combinations, islice
from typing import Any, Self

import numpy as np
import pandas as pd

from ...data.table_formats import as_json
from ..rendering import charts
from ..rendering.page import Answer, Block
from ..rendering.words import Words
from ..statistics.inference import LEVEL
from ..statistics.sweep_summary import Walk
from .verdicts import p_text

_MAPS = 6
_OFTEN = 0.25


@dataclass(frozen=True)
class Board:
    """A leaderboard whose settings are text, with the labels of the `keys` that vary."""

    rows: pd.DataFrame
    keys: dict[str, str]
    say: Words

    @property
    def best(self) -> pd.Series:
        return self.rows.iloc[0]

    @property
    def question(self) -> str:
        return self.say("best_question", count=len(self.rows))

    @property
    def leader(self) -> dict[str, Any]:
        """The first row's `trial` and `settings`, for a sentence."""
        settings = (f"{label} = {self.best[key]}" for key, label in self.keys.items())
        return {"trial": self.rows.index[0], "settings": self.say.listed(settings)}

    def by(self, column: str) -> Self:
        return replace(self, rows=self.rows.sort_values(column, kind="stable"))

    def luck(self, line: str, *warnings: str) -> Answer:
        """By Hansen's test, after a `line` on the best. The surest gain need not be largest."""
        say, clearest = self.say, self.by("spa_p")
        if np.isnan(p := clearest.best["spa_p"]):
            lines = [line, say("spa_unknown"), *warnings]
            return Answer(self.question, "unknown", say("luck_unknown"), lines)
        outcome = "better" if p < LEVEL else "unproven"
        key = "other" if p < LEVEL <= self.best["spa_p"] else outcome
        p = self.best["spa_p"] if key == "better" else p
        test = say(f"spa_{key}", count=len(self.rows), p=p_text(p), **clearest.leader)
        headline = say(f"best_{key}", **clearest.leader)
        return Answer(self.question, outcome, headline, [line, test, *warnings])

    def heat_maps(self, values: pd.Series) -> list[Block]:
        """The trials' mean of `values` at each pair of two settings, in the grid's order."""
        if values.isna().all():
            return []
        rows, labels = self.rows.sort_index().assign(all="", value=values), {**self.keys, "all": ""}
        pairs = combinations(self.keys if len(self.keys) > 1 else ["all", *self.keys], 2)
        blocks = []
        for down, across in islice(pairs, _MAPS):
            means = rows.pivot_table("value", down, across, sort=False, dropna=False)
            means = means.rename_axis(index=labels[down], columns=labels[across])
            title = self.say.listed(filter(None, (labels[down], labels[across])))
            chart = charts.heat_map(means, values.abs().max())
            blocks.append(Block(title, chart, half=len(self.keys) > 2))
        return blocks

    def choices(self, walk: Walk | None) -> Block:
        rows = None if walk is None else walk.choices.to_frame().join(self.rows, on="trial")
        columns = ("date", "trial", *self.keys)
        table = None if rows is None else self.say.table(rows, *columns, **self.keys)
        return self.say.block("choices", table, folded=True)


def overfitting_answer(chance: float, has_gain: bool, say: Words) -> Answer:
    question = say("overfitting_question")
    if np.isnan(chance):
        return Answer(question, "unknown", say("luck_unknown"), [say("overfitting_unknown")])
    outcome = "better" if chance < _OFTEN else "unproven" if chance < 0.5 else "worse"
    line = say("overfitting", chance=say.figure("overfitting", chance))
    if outcome == "better" and not has_gain:
        return Answer(question, "unknown", say("overfitting_no_gain"), [line])
    return Answer(question, outcome, say(f"overfitting_{outcome}"), [line])


def walk_answer(key: str, walk: Walk | None, column: str, say: Words, **values: str) -> Answer:
    """Whether the walk's mean gain is significant. `column` gives that gain its format."""
    question = say(f"{key}_question")
    if walk is None or np.isnan(walk.mean.p_value):
        line = say("walk_unknown" if walk is None else "spa_unknown")
        return Answer(question, "unknown", say("luck_unknown"), [line])
    mean = walk.mean
    outcome = "unproven" if mean.p_value >= LEVEL else "better" if mean.value > 0 else "worse"
    values |= {
        "size": say.figure(column, mean.value),
        "interval": say.span(column, mean.low, mean.high),
        "p": p_text(mean.p_value),
    }
    line = say(key, first=walk.choices.index[0], **values)
    return Answer(question, outcome, say(f"forecast_{outcome}"), [line])


def json_figures(**figures: float) -> dict[str, Any]:
    return as_json(pd.DataFrame([figures]))[0]
