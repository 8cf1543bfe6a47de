"""What the pages of both kinds of sweep share: the grid's values, its maps, and its overfitting."""

from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import pandas as pd

from ...data.table_formats import TextTable, as_csv
from ..rendering import charts
from ..rendering.folders import LEADERBOARD
from ..rendering.page import Answer, Block, Download
from ..rendering.words import Words
from ..statistics.inference import LEVEL
from .verdicts import p_text

LISTED, IN_BRIEF = 500, 5
_LEADERS = 10
_MAPS = 6
_OFTEN = 0.25


def shown_board(leaderboard: pd.DataFrame, labels: dict[str, str]) -> pd.DataFrame:
    """With the values of the grid's keys as short text."""
    return leaderboard.assign(**{key: leaderboard[key].map(_shown) for key in labels})


def exact_board(leaderboard: pd.DataFrame, labels: dict[str, str]) -> pd.DataFrame:
    """With a class as its name, and a column for the trial."""
    named = {key: leaderboard[key].map(_named_class) for key in labels}
    return leaderboard.assign(**named).reset_index()


def leaderboard_file(exact: pd.DataFrame) -> Download:
    return Download(LEADERBOARD, as_csv(exact))


def leaderboard_blocks(ranking: TextTable, csv: Download, say: Words) -> list[Block]:
    """The leaders, and the others folded."""
    leaders, others = ranking.rows[:_LEADERS], ranking.rows[_LEADERS:]
    return [
        Block("", replace(ranking, rows=leaders)),
        say.block("other_trials", replace(ranking, rows=others), folded=True, count=len(others)),
        Block("", csv),
    ]


def varied_in(board: pd.DataFrame, labels: dict[str, str]) -> dict[str, str]:
    return {key: label for key, label in labels.items() if board[key].nunique() > 1}


def best_settings(board: pd.DataFrame, keys: dict[str, str], say: Words) -> str:
    return say.listed(f"{label} = {board[key].iloc[0]}" for key, label in keys.items())


def best_answer(board: pd.DataFrame, keys: dict[str, str], best: str, say: Words) -> Answer:
    """By Hansen's test, after the line on the `best`. The clearest gain may not be the largest."""
    question, clearest = say("best_question", count=len(board)), board.sort_values("spa_p")
    p = clearest["spa_p"].iloc[0]
    if np.isnan(p):
        return Answer(question, "unknown", say("luck_unknown"), [best, say("spa_unknown")])
    outcome = "better" if p < LEVEL else "unproven"
    key = "other" if p < LEVEL <= board["spa_p"].iloc[0] else outcome
    values = {"trial": clearest.index[0], "settings": best_settings(clearest, keys, say)}
    p = board["spa_p"].iloc[0] if key == "better" else p
    line = say(f"spa_{key}", count=len(board), p=p_text(p), **values)
    return Answer(question, outcome, say(f"best_{key}", **values), [best, line])


def overfitting_answer(chance: float, has_gain: bool, say: Words) -> Answer:
    question = say("overfitting_question")
    if np.isnan(chance):
        return Answer(question, "unknown", say("luck_unknown"), [say("overfitting_unknown")])
    outcome = "better" if chance < _OFTEN else "unproven" if chance < 0.5 else "worse"
    line = say("overfitting", chance=say.figure("overfitting", chance))
    if outcome == "better" and not has_gain:
        return Answer(question, "unknown", say("overfitting_no_gain"), [line])
    return Answer(question, outcome, say(f"overfitting_{outcome}"), [line])


def heat_maps(board: pd.DataFrame, column: str, keys: dict[str, str], say: Words) -> list[Block]:
    """The mean of `column` at each pair of two settings' values, in the grid's order."""
    if board[column].isna().all():
        return []
    reach, blocks = board[column].abs().max(), []
    board, labels = board.sort_index().assign(all=""), {**keys, "all": ""}
    pairs = combinations(keys if len(keys) > 1 else ["all", *keys], 2)
    for down, across in islice(pairs, _MAPS):
        means = board.pivot_table(column, down, across, sort=False, dropna=False)
        means = means.rename_axis(index=labels[down], columns=labels[across])
        title = say.listed(filter(None, (labels[down], labels[across])))
        blocks.append(Block(title, charts.heat_map(means, reach), half=len(keys) > 2))
    return blocks


def _shown(value: object) -> str:
    if isinstance(value, float):
        return np.format_float_positional(value, 6, fractional=False, trim="-")
    return str(_named_class(value))


def _named_class(value: object) -> object:
    return value.__name__ if isinstance(value, type) else value
