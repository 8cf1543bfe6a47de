"""Several runs side by side, over the days that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...data import InputError
from ...engine import Run
from ...engine.run_folder import Messages
from ...models import BASELINE
from ..rendering import charts
from ..rendering.page import Answer, Block, Page, Report
from ..rendering.words import Words
from ..statistics.comparing import Entry, are_alike, gap_p_value, same_named
from ..statistics.returns import Track, track_of
from ..statistics.summary import Findings, between, findings, span_of
from .differences import differences_block
from .forecast_blocks import basis_table, ratio_table
from .hedge_blocks import HEDGES, hedges_with_calls
from .return_blocks import BRIEF, growth_blocks
from .roster import introduction, roster
from .run_page import run_verdict
from .verdicts import insolvency_warnings, p_text, significance

MAX_RUNS = 50
_COMPARED = (
    *("strategy", "cagr", "volatility", "max_drawdown", "sharpe", "sharpe_interval", "alpha"),
    *("alpha_p", "beta", "against", "fills", "break_even_bp"),
)
# An answer has a line for this many runs at most.
_RANKED = 4
# With more runs than this, what each traded is only on its tab.
_DESCRIBED = 3


def compare(
    runs: Mapping[str, Run] | Sequence[str | Path],
    out: str | Path | None = None,
    language: str | None = None,
    *,
    title: str | None = None,
    names: Mapping[str, str] | None = None,
) -> Report[dict[str, Findings]]:
    """Write a report on several runs, side by side, on the days that they share.

    Parameters
    ----------
    runs : dict of Run, or sequence of str or Path
        From 2 to 50 runs by name, or their folders. Each keeps its own benchmark.
    out, language, title
        As for `tearsheet`.
    names : dict, optional
        Other labels for runs, strategies and models.

    Returns
    -------
    Report
        Its `findings` are each run's tables of figures, by name.

    Examples
    --------
    >>> costly = run(Config(**dict(config) | {"account": {"slippage_ticks": 5}}), "store", jobs=1)
    >>> list(compare({"usual": result, "costly": costly}).findings)
    ['usual', 'costly']
    """
    if not 2 <= len(runs) <= MAX_RUNS:
        raise InputError(f"A comparison takes 2 to {MAX_RUNS} runs, not {len(runs)}.")
    runs = runs if isinstance(runs, Mapping) else _opened([Path(folder) for folder in runs])
    config = next(iter(runs.values())).config
    say = Words(language or config.report.language, config.spec.currency)
    inner = (k for run in runs.values() for k in (*run.config.strategies, *run.config.models))
    labels = {old: say.name(new) for old, new in _agreed_names(runs).items()}
    say = say.relabelled(labels).renaming(names, [*runs, *inner])
    spans = {name: span_of(run) for name, run in runs.items()}
    first, last = max(a for a, _ in spans.values()), min(b for _, b in spans.values())
    if not first < last:
        each = "; ".join(f"{k} is from {a.date()} to {b.date()}" for k, (a, b) in spans.items())
        raise InputError(f"These runs share no days: {each}. Run them with the same `start=`.")
    found = {name: findings(between(run, first, last)) for name, run in runs.items()}
    notes = [
        say("cut_short", run=name, first=span[0], last=span[1])
        for name, span in spans.items()
        if span != (first, last)
    ]
    tracks = {
        name: track_of(result.run) for name, result in found.items() if len(result.strategies)
    }
    rows = _rows(tracks, say)
    by_run = {
        name: found[name].strategies.assign(against=track.benchmark or say("cash"))
        for name, track in tracks.items()
    }
    figures = _gathered(by_run, rows)
    hedges = _gathered({name: hedges_with_calls(result) for name, result in found.items()}, rows)
    table = say.block("compared", say.table(figures, *_COMPARED))
    hedges = say.block("hedges", say.table(hedges, *HEDGES))
    contests, forecasts = _contests(tracks), _forecast_blocks(found, say)
    answers = [_winner(entries, found, tracks, say) for entries in contests]
    verdict, *others = answers or [_no_winner(found, tracks, say)]
    dates = {"first": say.figure("date", first), "last": say.figure("date", last)}
    synthetic = [name for name, run in runs.items() if run.manifest.synthetic]
    warnings = (
        [say("synthetic_runs", runs=say.listed(map(say.name, synthetic)))] if synthetic else []
    )
    notes += _once_each({name: run.manifest.note_messages for name, run in runs.items()}, say)
    warnings += _once_each({name: run.manifest.warning_messages for name, run in runs.items()}, say)
    local = {name: say.in_currency(run.config.spec.currency) for name, run in runs.items()}
    debts = {name: insolvency_warnings(found[name].run, local[name]) for name in runs}
    growth, *other_charts = _growth(contests, tracks, say) or [Block("", None)]
    page = Page(
        say,
        title or say("comparison_title", count=len(runs)),
        say("comparison_subtitle", first=first, last=last),
        [verdict],
        [Block("", [table, hedges, *other_charts] if tracks else forecasts)],
        [*warnings, *_once_each(debts, say)],
        description=_introductions(found, tracks, say) if len(runs) <= _DESCRIBED else (),
        chart=growth,
        tabs=[
            differences_block(runs, say),
            say.block("other_contests", [_answered(one, say) for one in others]),
            say.block("forecasts", forecasts if tracks else None),
            say.block("each_run", [_verdict(name, found[name], local[name]) for name in runs]),
            say.block("notes", notes),
        ],
        brief=[
            say.block("compared", say.table(figures, *BRIEF[:-1], "against")),
            hedges,
            *(() if tracks else forecasts),
            say.block("notes", notes),
        ],
    )
    metrics = {**dates, "runs": {name: result.as_dict() for name, result in found.items()}}
    return Report(found, page, metrics, table=figures).save(out)


def _opened(folders: Sequence[Path]) -> dict[str, Run]:
    """By the folders' own names, or by their paths where those are alike."""
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise InputError("The same run is named twice. Name each once.")
    names = [folder.resolve().name for folder in folders]
    names = names if len(set(names)) == len(names) else [str(folder) for folder in folders]
    return {name: Run.load(folder) for name, folder in zip(names, folders, strict=True)}


def _agreed_names(runs: Mapping[str, Run]) -> dict[str, str]:
    """The configs' `report.names`, less those on which the runs that have the name differ."""
    configs = [run.config for run in runs.values()]
    return {
        old: new
        for config in configs
        for old, new in config.report.names.items()
        if all(k.report.names.get(old) == new for k in configs if old in (*k.strategies, *k.models))
    }


def _of_run(run: str, name: str, say: Words) -> str:
    return say("in_run", run=run, text=say.name(name))


def _once_each(messages: Mapping[str, Messages], say: Words) -> list[str]:
    """A message that several runs have stands once, after their names."""
    runs: dict[str, list[str]] = {}
    for name, run_messages in messages.items():
        for text in say.worded(run_messages):
            runs.setdefault(text, []).append(say.name(name))
    return [say("in_runs", runs=say.listed(names), text=text) for text, names in runs.items()]


def _introductions(
    found: Mapping[str, Findings], tracks: Mapping[str, Track], say: Words
) -> list[str]:
    """What each run's own strategy does."""
    does = {name: [roster(found[name].run, say)[track.lead]] for name, track in tracks.items()}
    return _once_each(does, say)


def _rows(tracks: Mapping[str, Track], say: Words) -> dict[str, Entry]:
    """By label, every strategy of every run. One that is the same wherever it is stands once."""
    rows, once = {}, {}
    for strategy, entries in same_named(tracks).items():
        if len(entries) == len(tracks) > 1 and are_alike(tracks, entries):
            once[say("in_every_run", strategy=strategy)] = entries[0]
        else:
            rows |= {_of_run(*entry, say): entry for entry in entries}
    return rows | once


def _benchmarks(tracks: Mapping[str, Track]) -> list[Entry]:
    return [(run, track.benchmark) for run, track in tracks.items() if track.benchmark]


def _gathered(tables: Mapping[str, pd.DataFrame], rows: Mapping[str, Entry]) -> pd.DataFrame:
    known = {
        k: tables[run].loc[name] for k, (run, name) in rows.items() if name in tables[run].index
    }
    return pd.DataFrame(known).T.rename_axis("strategy")


def _contests(tracks: Mapping[str, Track]) -> list[list[Entry]]:
    """The runs' own strategies, then each name that runs share, wherever the returns differ."""
    leads = [(run, track.lead) for run, track in tracks.items()]
    shared = [entries for entries in same_named(tracks).values() if entries != leads]
    return [entries for entries in (leads, *shared) if not are_alike(tracks, entries)]


def _winner(
    entries: list[Entry], found: Mapping[str, Findings], tracks: Mapping[str, Track], say: Words
) -> Answer:
    """By yearly return, with the best tested against each of the others."""
    figures = {(run, k): found[run].strategies.to_dict("index")[k] for run, k in entries}
    best, second, *_ = ranked = sorted(entries, key=lambda entry: -figures[entry]["cagr"])
    names = {strategy for _, strategy in entries}
    question = say("better_with", strategy=best[1]) if len(names) == 1 else say("better_run")
    lines = []
    for run, strategy in ranked[:_RANKED]:
        texts = say.figures(figures[run, strategy], "cagr", "max_drawdown")
        line = say("run_returned", run=run, strategy=strategy, **texts)
        if found[run].is_hedge(strategy):
            hedge = found[run].hedges.to_dict("index")[strategy]
            line += say("run_hedged", **say.figures(hedge, "yearly_cost", "tracking_error"))
        lines.append(line)
    lead = figures[best]["cagr"] - figures[second]["cagr"]
    if round(lead, 4) == 0:
        return Answer(question, "unknown", say("runs_tie", run=best[0], against=second[0]), lines)
    # It is the best only if it beats every other, and that needs no correction for their number.
    gaps = {other: gap_p_value(tracks, best, other) for other in ranked[1:]}
    closest = max(gaps, key=lambda other: np.nan_to_num(gaps[other], nan=2))
    p = gaps[closest]
    outcome = significance(lead, p)
    lines.append(say(f"gap_{outcome}", against=closest[0], p=p_text(p)))
    key = "run_lost_least" if figures[best]["cagr"] < 0 else "run_earned_most"
    codes = [key] if outcome == "better" else [key, "may_be_chance"]
    headline = "".join(say(code, run=best[0], points=100 * lead) for code in codes)
    return Answer(question, outcome, headline, lines, codes)


def _answered(answer: Answer, say: Words) -> Block:
    title = say("answered", question=answer.question, headline=answer.headline)
    return Block(title, [*answer.lines])


def _no_winner(found: Mapping[str, Findings], tracks: Mapping[str, Track], say: Words) -> Answer:
    """With no returns that differ, the forecasts may."""
    lines = [say("same_returns")] if len(tracks) > 1 else []
    errors = {name: result.spot_errors for name, result in found.items()}
    shared = set.intersection(*({*rows["horizon"]} for rows in errors.values()))
    least = {}
    for name, rows in errors.items():
        rows = rows[rows["horizon"].isin(shared) & (rows["model"] != BASELINE)]
        if len(means := rows.groupby("model")["mse_ratio"].mean().dropna()):
            least[name], spot = means.min(), found[name].run.config.spot
            values = {"model": means.idxmin(), "ratio": say.figure("mse_ratio", means.min())}
            lines.append(say("run_forecast", run=name, spot=spot, **values))
    if len({*least.values()}) < 2:
        lines = lines or [say("nothing_to_compare")]
        return Answer(say("better_run"), "unknown", say("no_better_run"), lines)
    headline = say("run_erred_least", run=min(least, key=least.__getitem__))
    return Answer(say("better_run"), "unproven", headline, [*lines, say("errors_untested")])


def _verdict(name: str, found: Findings, say: Words) -> Block:
    lines = [line for answer in run_verdict(found, say) for line in answer.lines]
    opening = introduction(found.run, None, say) if len(found.strategies) else []
    return Block(say.name(name), [*opening, *lines])


def _growth(contests: list[list[Entry]], tracks: Mapping[str, Track], say: Words) -> list[Block]:
    """The first contest's strategies and the first run's benchmark, then how the gap opened."""
    if not tracks:
        return []
    entries = contests[0] if contests else [(run, track.lead) for run, track in tracks.items()]
    passive = [entry for entry in _benchmarks(tracks)[:1] if entry not in entries]
    series = {_of_run(run, k, say): tracks[run].returns[k] for run, k in (*entries, *passive)}
    returns = pd.DataFrame(series).sort_index().fillna(0)
    levels, first = (1 + returns.iloc[:, : len(entries)]).cumprod(), returns.columns[0]
    best = str(levels.iloc[-1].idxmax())
    palette = charts.colours(returns.columns, returns.columns[-1] if passive else None, best)
    growth, falls = growth_blocks(returns, palette, say)
    gaps = levels.drop(columns=first).div(levels[first], axis="index") - 1
    chart = charts.lines(gaps, ".2%", palette) if contests else None
    gap = say.block("gap_so_far", chart, half=True, against=first)
    return [growth, gap, replace(falls, half=bool(gap))]


def _forecast_blocks(found: Mapping[str, Findings], say: Words) -> list[Block]:
    def labelled(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(
            rows.assign(model=[_of_run(name, model, say) for model in rows["model"]])
            for name, rows in tables.items()
        )

    basis = labelled({name: result.pooled_basis for name, result in found.items()})
    errors = labelled({name: result.spot_errors for name, result in found.items()})
    spots = say.listed(dict.fromkeys(result.run.config.spot for result in found.values()))
    return [
        say.block("basis_ratios", basis_table(basis, say)),
        say.block("ratios", ratio_table(errors, say), spot=spots),
    ]
