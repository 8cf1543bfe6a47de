"""The parts of a sweep's page that depend on what ranks its trials."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from ...data.table_formats import as_json
from ...engine.sweeps.results import ForecastSweep, RankingSweep, Sweep
from ..rendering import charts
from ..rendering.page import Answer, Block
from ..rendering.words import Words
from ..statistics.returns import Track, performance_stats
from ..statistics.sweep_summary import HINDSIGHT, PASSIVE, WALK_FORWARD, Objective, SweepFindings
from .forecast_verdict import SUSPICIOUS_RATIO
from .return_blocks import PERFORMANCE, growth_blocks, palette_of
from .sweep_blocks import Board, json_figures, overfitting_answer, walk_answer
from .universe_verdict import SUSPICIOUS_IC
from .verdicts import p_text, strategy_answer

_HEDGE = ("yearly_cost", "tracking_error")
_BACKTEST = ("cagr", "max_drawdown", "fills", "refused")


class Parts(NamedTuple):
    subtitle: str
    title: str
    """The key of the leaderboard's title and note."""
    columns: tuple[str, ...]
    brief: tuple[str, ...]
    """The columns that the terminal prints."""
    answers: list[Answer]
    sections: list[Block]
    walk: dict[str, Any]
    """The walk-forward's figures, for `metrics.json`."""
    headings: Mapping[str, str] = {}
    """For columns that repeat the objective, such as at each horizon."""


def _edge_parts(found: SweepFindings, board: Board) -> Parts:
    sweep, say, best, walk = cast(Sweep, found.sweep), board.say, board.best, found.walk
    benchmark, question = sweep.config.report.passive or say("cash"), say("walk_question")
    answer = Answer(question, "unknown", say("luck_unknown"), [say("walk_unknown")])
    blocks, metrics = None, {}
    if walk and walk.track:
        track = _labelled(walk.track, benchmark, say)
        figures = performance_stats(track)
        answer = strategy_answer(figures, track.lead, track.benchmark, say)
        since = say("walk_since", first=walk.choices.index[0])
        answer = replace(answer, question=question, lines=[since, *answer.lines])
        growth = growth_blocks(track.returns, palette_of(track), say)[0]
        blocks = [growth, Block("", say.table(figures, *PERFORMANCE)), board.choices(walk)]
        metrics = {"strategies": as_json(performance_stats(walk.track), "index")}
    leading = ("edge", "spa_p", *(_HEDGE if sweep.hedge else ()))
    overfitting = overfitting_answer(found.overfitting, best["edge"] > 0, say)
    maps = say.block("maps", board.heat_maps(board.rows["edge"]), benchmark=benchmark)
    return Parts(
        _backtest_subtitle(sweep, say),
        "leaderboard",
        (*leading, "deflated_sharpe", "alpha", "sharpe", *_BACKTEST),
        (*leading, "cagr"),
        [_best_edge(board, benchmark), overfitting, answer],
        [maps, say.block("walk", blocks)],
        metrics,
    )


def _best_edge(board: Board, benchmark: str) -> Answer:
    say, best = board.say, board.best
    if np.isnan(best["edge"]):
        return Answer(board.question, "unknown", say("luck_unknown"), [say("best_unknown")])
    figures = say.figures(best, "edge", "cagr", "alpha")
    line = say("best_trial", **board.leader, **figures, benchmark=benchmark)
    if "yearly_cost" in best:
        line += say("run_hedged", **say.figures(best, *_HEDGE))
    if best["edge"] > 0:
        return board.luck(line)
    edges = say.span("edge", board.rows["edge"].min(), best["edge"])
    because = say("no_edge_because", edges=edges, benchmark=benchmark)
    return Answer(board.question, "worse", say("no_edge"), [line, because])


def _labelled(track: Track, benchmark: str, say: Words) -> Track:
    """With its series under the names that the page uses."""
    names = {name: say.term(name) for name in (WALK_FORWARD, HINDSIGHT)}
    names |= {PASSIVE: PASSIVE if benchmark in names.values() else benchmark}
    returns, excess = (table.rename(columns=names) for table in (track.returns, track.excess))
    passive = track.benchmark and names[PASSIVE]
    return replace(
        track, returns=returns, excess=excess, lead=names[WALK_FORWARD], benchmark=passive
    )


def _backtest_subtitle(sweep: Sweep, say: Words) -> str:
    first, last = sweep.strategy.equity.index[[0, -1]]
    lead = sweep.config.report.strategy
    return say("sweep_subtitle", count=len(sweep.settings), lead=lead, first=first, last=last)


def _cost_parts(found: SweepFindings, board: Board) -> Parts:
    say, tightest, walk = board.say, board.by("tracking_error"), found.walk

    def line(key: str, ranked: Board) -> str:
        return say(key, **ranked.leader, **say.figures(ranked.best, *_HEDGE))

    is_same = tightest.leader == board.leader
    lines = [line("cheapest_trial", board)]
    lines.append(say("also_tightest") if is_same else line("tightest_trial", tightest))
    saved = board.rows["yearly_cost"].mean() - board.rows["yearly_cost"]
    points = board.rows[["tracking_error", "yearly_cost"]].rename(columns=say.heading)
    return Parts(
        _backtest_subtitle(cast(Sweep, found.sweep), say),
        "cost_leaderboard",
        (*_HEDGE, "spa_p", "alpha", *_BACKTEST),
        (*_HEDGE, "spa_p", "cagr"),
        [
            Answer(say("cheapest_question"), "fact", line("cheapest_headline", board), lines),
            board.luck(say("cheapest_saved", size=say.figure("yearly_cost", saved.iloc[0]))),
            overfitting_answer(found.overfitting, True, say),
            walk_answer("cost_walk", walk, "cost_saved", say),
        ],
        [
            say.block("cost_and_tightness", charts.scatter(points, say.heading("trial"))),
            say.block("cost_maps", board.heat_maps(100 * saved)),
            board.choices(walk),
        ],
        json_figures(**walk.mean.named("cost_saved")) if walk else {},
    )


def _error_parts(found: SweepFindings, board: Board) -> Parts:
    sweep, say, walk = cast(ForecastSweep, found.sweep), board.say, found.walk
    horizons, origins = map(sweep.spot.trials.index.unique, ("horizon", "origin"))
    each = {f"mse_ratio_{h}": say("at_horizon", horizon=h) for h in horizons if len(horizons) > 1}
    basis = board.rows.columns.intersection(["basis_ratio"])
    columns, ratio = ("mse_ratio", "p_value", "spa_p", *each, *basis), board.best["mse_ratio"]
    line = say("least_error", **board.leader, ratio=say.figure("mse_ratio", ratio))
    best = board.luck(line, *[say("errors_suspicious")] * bool(ratio < SUSPICIOUS_RATIO))
    if not ratio < 1:
        best = Answer(board.question, "worse", say("none_beat"), [line, say("none_beat_because")])
    blocks, ratios, metrics = None, {}, {}
    if walk:
        means = 1 - walk.gains.mean()
        ratios = {"mse_ratio": means[WALK_FORWARD], "hindsight_ratio": means[HINDSIGHT]}
        saved = (walk.gains.cumsum() / len(walk.gains)).rename(columns=say.term)
        blocks = [say.block("error_saved", charts.lines(saved, ".2%")), board.choices(walk)]
        metrics = json_figures(**ratios, p_value=walk.mean.p_value)
    texts = {name: say.figure("mse_ratio", value) for name, value in ratios.items()}
    walked = walk_answer("error_walk", walk, "mse_ratio", say, **texts)
    if walk and not np.isnan(p := walk.mean.p_value):
        walked = replace(walked, lines=[*walked.lines, say("error_walk_doubt", p=p_text(p))])
    span = {"first": origins.min(), "last": origins.max(), "origins": len(origins)}
    subject = {"count": len(board.rows), "model": sweep.model, "spot": sweep.config.spot}
    maps = board.heat_maps(100 * (1 - board.rows["mse_ratio"]))
    return Parts(
        say("errors_subtitle", **subject, **span),
        "error_leaderboard",
        columns,
        columns,
        [best, overfitting_answer(found.overfitting, ratio < 1, say), walked],
        [say.block("error_maps", maps), say.block("error_walk", blocks)],
        metrics,
        each,
    )


def _ic_parts(found: SweepFindings, board: Board) -> Parts:
    sweep, say, walk = cast(RankingSweep, found.sweep), board.say, found.walk
    days, ic = sweep.rank_ic.index, board.best["rank_ic"]
    line = say("best_ic", **board.leader, **say.figures(board.best, "rank_ic"))
    is_suspicious = ic > SUSPICIOUS_IC and not sweep.synthetic
    blocks, metrics, hindsight = None, {}, np.nan
    if walk:
        hindsight, total = walk.gains[HINDSIGHT].mean(), walk.gains.cumsum()
        chart = charts.lines(total.rename(columns=say.term), ".2f")
        blocks = [say.block("ic_walk_sum", chart), board.choices(walk)]
        figures = {"hindsight_rank_ic": hindsight, "p_value": walk.mean.p_value}
        metrics = json_figures(**walk.mean.named("rank_ic"), **figures)
    columns = ("rank_ic", "p_value", "spa_p", "rank_icir", "ic")
    span = {"first": days[0], "last": days[-1], "days": len(days)}
    return Parts(
        say("ic_subtitle", count=len(board.rows), model=sweep.model, **span),
        "ic_leaderboard",
        columns,
        columns,
        [
            board.luck(line, *[say("ic_suspicious")] * bool(is_suspicious)),
            overfitting_answer(found.overfitting, ic > 0, say),
            walk_answer("ic_walk", walk, "rank_ic", say, hindsight=say.figure("ic", hindsight)),
        ],
        [
            say.block("ic_maps", board.heat_maps(100 * board.rows["rank_ic"])),
            say.block("error_walk", blocks),
        ],
        metrics,
    )


PARTS: dict[Objective, Callable[[SweepFindings, Board], Parts]] = {
    "edge": _edge_parts,
    "yearly_cost": _cost_parts,
    "mse_ratio": _error_parts,
    "rank_ic": _ic_parts,
}
