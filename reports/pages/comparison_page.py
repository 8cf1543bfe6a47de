"""Several runs side by side, over the days that they share."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from ...data import InputError
from ...data.table_formats import TextTable
from ...engine import Run, dotted
from ..rendering.page import Answer, Block, Page, Report
from ..rendering.words import Words
from ..statistics.returns import Track, track_of
from ..statistics.summary import Findings, between, findings, span_of
from .forecast_blocks import ratio_table
from .return_blocks import BRIEF, PERFORMANCE, growth_blocks
from .verdicts import run_answers

MAX_RUNS = 50


def compare(
    runs: Mapping[str, Run] | Sequence[str | Path],
    out: str | Path | None = None,
    language: str | None = None,
    *,
    title: str | None = None,
    names: Mapping[str, str] | None = None,
) -> Report[dict[str, Findings]]:
    """Runs by name, or run folders. Each run's strategy is judged against its own benchmark.

    `names` gives runs, strategies and models other labels.
    """
    if not 2 <= len(runs) <= MAX_RUNS:
        raise InputError(f"A comparison takes 2 to {MAX_RUNS} runs, not {len(runs)}.")
    runs = runs if isinstance(runs, Mapping) else _opened([Path(folder) for folder in runs])
    say = Words(language or next(iter(runs.values())).config.report.language)
    inner = (k for run in runs.values() for k in (*run.config.strategies, *run.config.models))
    say = say.renaming(names, [*runs, *inner])
    spans = {name: span_of(run) for name, run in runs.items()}
    first, last = max(a for a, _ in spans.values()), min(b for _, b in spans.values())
    if not first < last:
        each = "; ".join(f"{k} is from {a.date()} to {b.date()}" for k, (a, b) in spans.items())
        raise InputError(f"These runs share no days: {each}. Run them with the same --start.")
    found = {name: findings(between(run, first, last)) for name, run in runs.items()}
    notes = [
        say("cut_short", run=name, first=span[0], last=span[1])
        for name, span in spans.items()
        if span != (first, last)
    ]
    tracks = {name: track_of(one.run) for name, one in found.items() if len(one.strategies)}
    figures, growth = _figures(found, tracks, say), _growth(tracks, say) if tracks else []
    table = say.block("compared", say.table(figures, *PERFORMANCE, "fills", "break_even_bp"))
    dates = {"first": say.figure("date", first), "last": say.figure("date", last)}
    synthetic = [name for name, run in runs.items() if run.manifest.synthetic]
    warnings = (
        [say("synthetic_runs", runs=say.listed(map(say.name, synthetic)))] if synthetic else []
    )
    for name, run in runs.items():
        notes += [
            say("in_run", run=name, text=text) for text in say.worded(run.manifest.note_messages)
        ]
        warnings += [
            say("in_run", run=name, text=text) for text in say.worded(run.manifest.warning_messages)
        ]
    page = Page(
        say,
        title or say("comparison_title", count=len(runs)),
        say("comparison_subtitle", first=first, last=last),
        [answer for name, one in found.items() for answer in _answer(name, one, say)],
        [
            say.block("returns", [table, *growth]),
            say.block("forecasts", [_ratios(found, say)]),
            say.block("differences", _differences(runs, say)),
            say.block("notes", notes),
        ],
        warnings,
        brief=[say.block("compared", say.table(figures, *BRIEF)), say.block("notes", notes)],
    )
    metrics = {**dates, "runs": {name: one.as_dict() for name, one in found.items()}}
    return Report(found, page, metrics).save(out)


def _opened(folders: Sequence[Path]) -> dict[str, Run]:
    """By the folders' own names, or by their paths where those are alike."""
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise InputError("The same run is named twice. Name each once.")
    names = [folder.resolve().name for folder in folders]
    names = names if len(set(names)) == len(names) else [str(folder) for folder in folders]
    return {name: Run.load(folder) for name, folder in zip(names, folders, strict=True)}


def _of_run(run: str, name: str, say: Words) -> str:
    return say("in_run", run=run, text=say.name(name))


def _answer(name: str, found: Findings, say: Words) -> list[Answer]:
    """The strategy's verdict leads, if there is one."""
    answers = run_answers(found, say)[-2::-1]
    lines = [line for answer in answers for line in answer.lines]
    return [
        Answer(say("in_run", run=name, text=a.question), a.outcome, a.headline, lines)
        for a in answers[:1]
    ]


def _figures(
    found: Mapping[str, Findings], tracks: Mapping[str, Track], say: Words
) -> pd.DataFrame:
    rows = {
        _of_run(name, strategy, say): found[name].strategies.loc[strategy]
        for name, track in tracks.items()
        for strategy in track.pair
    }
    return pd.DataFrame(rows).T.rename_axis("strategy")


def _growth(tracks: Mapping[str, Track], say: Words) -> list[Block]:
    """Each run's strategy, and the first one's benchmark."""
    series = {_of_run(name, t.lead, say): t.returns[t.lead] for name, t in tracks.items()}
    name, first = next(iter(tracks.items()))
    passive = first.benchmark and _of_run(name, first.benchmark, say)
    if passive:
        series[passive] = first.returns[first.pair[1]]
    return growth_blocks(pd.DataFrame(series).sort_index().fillna(0), passive, say)


def _ratios(found: Mapping[str, Findings], say: Words) -> Block:
    errors = pd.concat(
        one.spot_errors.assign(
            model=[_of_run(name, model, say) for model in one.spot_errors["model"]]
        )
        for name, one in found.items()
    )
    spots = say.listed(dict.fromkeys(one.run.config.spot for one in found.values()))
    return say.block("ratios", ratio_table(errors, say), spot=spots)


def _differences(runs: Mapping[str, Run], say: Words) -> TextTable:
    settings = [dotted(run.config.model_dump(exclude_none=True)) for run in runs.values()]
    rows = [
        [key, *(str(own.get(key, say("undefined"))) for own in settings)]
        for key in dict.fromkeys(key for own in settings for key in own)
    ]
    rows = [[key, *map(say.name, own)] if key == "title" else [key, *own] for key, *own in rows]
    differing = [row for row in rows if len(set(row[1:])) > 1]
    return TextTable(
        [say.heading("setting"), *map(say.name, runs)], [False] * (len(runs) + 1), differing
    )
