"""The parts of a sweep's page for a hedge that is ranked by its cost."""

import numpy as np
import pandas as pd

from ..rendering import charts
from ..rendering.page import Answer, Block
from ..rendering.words import Words
from ..statistics.hedge_sweep import CostWalk
from ..statistics.inference import LEVEL
from ..statistics.sweep_summary import SweepFindings
from .sweep_blocks import best_answer, best_settings, heat_maps, overfitting_answer
from .verdicts import p_text

_FIGURES = ("tracking_error", "yearly_cost")


def cost_parts(
    found: SweepFindings, board: pd.DataFrame, keys: dict[str, str], say: Words
) -> tuple[list[Answer], list[Block]]:
    """The answers, and the sections that follow the leaderboard."""
    walk = found.walk if isinstance(found.walk, CostWalk) else None
    saved = board["yearly_cost"].mean() - board["yearly_cost"]
    line = say("cheapest_saved", size=say.figure("yearly_cost", saved.iloc[0]))
    answers = [
        _cheapest(board, keys, say),
        best_answer(board, keys, line, say),
        overfitting_answer(found.overfitting, True, say),
        _walked(walk, say),
    ]
    points = board[[*_FIGURES]].rename(columns=say.heading)
    choices = walk and walk.choices.to_frame().join(board, on="trial")
    table = None if choices is None else say.table(choices, "date", "trial", *keys, **keys)
    return answers, [
        say.block("cost_and_tightness", charts.scatter(points, say.heading("trial"))),
        say.block("cost_maps", heat_maps(board.assign(saved=100 * saved), "saved", keys, say)),
        say.block("choices", table, folded=True),
    ]


def _cheapest(board: pd.DataFrame, keys: dict[str, str], say: Words) -> Answer:
    def told(key: str, rows: pd.DataFrame) -> str:
        values = {"trial": rows.index[0], "settings": best_settings(rows, keys, say)}
        return say(key, **values, **say.figures(rows.iloc[0], *_FIGURES))

    tightest = board.sort_values("tracking_error", kind="stable")
    is_same = tightest.index[0] == board.index[0]
    lines = [told("cheapest_trial", board)]
    lines.append(say("also_tightest") if is_same else told("tightest_trial", tightest))
    return Answer(say("cheapest_question"), "fact", told("cheapest_headline", board), lines)


def _walked(walk: CostWalk | None, say: Words) -> Answer:
    question = say("cost_walk_question")
    if walk is None or np.isnan(walk.saving.p_value):
        line = say("walk_unknown" if walk is None else "spa_unknown")
        return Answer(question, "unknown", say("luck_unknown"), [line])
    saving = walk.saving
    outcome = "unproven" if saving.p_value >= LEVEL else "better" if saving.value > 0 else "worse"
    line = say(
        "cost_walk",
        first=walk.choices.index[0],
        size=say.figure("cost_saved", saving.value),
        interval=say.span("cost_saved", saving.low, saving.high),
        p=p_text(saving.p_value),
    )
    return Answer(question, outcome, say(f"forecast_{outcome}"), [line])
