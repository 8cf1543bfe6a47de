"""How well the models ranked a universe's members, and where a portfolio of them earned."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from ...data.table_formats import TextTable
from ...engine.member_table import EXPOSURES, HORIZONS
from ..rendering import charts
from ..rendering.page import Block
from ..rendering.words import Words
from ..statistics.ranking.attribution import FACTORS, PARTS
from ..statistics.ranking.findings import RankingFindings
from ..statistics.ranking.scoring import QUINTILE_COLUMNS
from ..statistics.summary import Findings


def universe_summary(found: Findings, say: Words) -> list[Block]:
    """The two tables that belong beside the verdict, and in a terminal."""
    if not (ranking := found.ranking):
        return []
    lead = found.run.config.report.strategy
    blocks = [say.block("ic_summary", _ic_table(model_ics(ranking), say), half=True)]
    if lead in ranking.daily_attribution:
        parts = _part_table(ranking, str(lead), (*PARTS, "total"), say, brief=True)
        blocks.append(say.block("attribution_summary", parts, half=True, strategy=lead))
    return blocks


def universe_tab(found: Findings, say: Words) -> Block:
    """Every figure on the universe. It is empty for a run without one."""
    if not (ranking := found.ranking):
        return say.block("universe", None)
    lead = found.run.config.report.strategy
    strategies = sorted(ranking.daily_attribution, key=lambda name: name != lead)
    return say.block(
        "universe",
        [
            *(_score_blocks(ranking, say) if len(ranking.ic_horizons) else ()),
            *(_attribution(ranking, name, name != strategies[0], say) for name in strategies),
            say.block("held_exposures", _exposure_table(ranking.held_exposures, say), folded=True),
        ],
    )


def _score_blocks(ranking: RankingFindings, say: Words) -> list[Block]:
    models = model_ics(ranking)["model"].tolist()
    palette, quintiles = charts.colours(models), ranking.quintiles
    summed = pd.concat(
        {k: ranking.daily_ic[k]["rank_ic"].cumsum() for k in models}, axis=1, sort=True
    )
    fifths = quintiles[quintiles["horizon"] == HORIZONS[0]].set_index("model")[QUINTILE_COLUMNS].T
    decay = ranking.ic_horizons.pivot(index="horizon", columns="model", values="rank_ic")
    by_year, years = ranking.ic_years, None
    if len(by_year):
        years = by_year.pivot(index="year", columns="model", values="rank_ic")
        years = charts.bars(years, ".3f", palette)
    holding = {"horizon": say("holding_days")}
    ics = ("scored_days", "ic", "rank_ic", "icir", "rank_icir")
    costs = ("q5", "replaced", "break_even_bp")
    return [
        say.block("ic", _table(ranking.ic, say, ("model",), ics)),
        say.block("summed_ic", charts.lines(summed, ".2f", palette), half=True),
        say.block(
            "quintile_returns", charts.bars(fifths.rename(say.heading), ".1%", palette), half=True
        ),
        say.block("ic_years", years, half=True),
        say.block(
            "ic_horizons",
            charts.by_horizon(decay, ".3f", palette, say("holding_days"), 0),
            half=True,
        ),
        say.block("ic_gaps", _gap_table(ranking.comparisons, say)),
        say.block("score_exposures", _score_exposures(ranking, say)),
        say.block(
            "break_even", _table(quintiles, say, ("model", "horizon"), costs, holding), folded=True
        ),
        say.block("ic_year_table", _table(by_year, say, ("model", "year"), ics[:3]), folded=True),
        say.block(
            "ic_horizon_table",
            _table(ranking.ic_horizons, say, ("model", "horizon"), ics[:3], holding),
            folded=True,
        ),
        say.block("quintile_table", _quintile_table(quintiles, holding, say), folded=True),
    ]


def _attribution(ranking: RankingFindings, strategy: str, folded: bool, say: Words) -> Block:
    days = ranking.daily_attribution[strategy]
    earned = days[[*PARTS]].mul(days["growth"], axis="index").cumsum()
    earned = earned.assign(total=earned.sum(axis="columns"))
    earned = earned.rename(columns=lambda part: say(f"part_{part}"))
    palette = charts.colours(earned.columns, lead=say("part_total"))
    chart = charts.lines(earned.loc[:, earned.any()], ".1%", palette)
    blocks = [
        say.block("attribution_chart", chart),
        say.block("attribution_parts", _part_table(ranking, strategy, (*PARTS, "total"), say)),
        say.block("attribution_factors", _part_table(ranking, strategy, FACTORS, say), folded=True),
    ]
    return say.block("attribution", blocks, folded=folded, strategy=strategy)


def model_ics(ranking: RankingFindings) -> pd.DataFrame:
    """The rows of `ic`, less the variants'."""
    if ranking.ic_horizons.empty:
        return ranking.ic_horizons
    return ranking.ic[ranking.ic["model"].isin(ranking.ic_horizons["model"])]


def _ic_table(rows: pd.DataFrame, say: Words) -> TextTable:
    return say.table(
        rows, "model", "ic", "rank_ic", "rank_ic_interval", rank_ic_interval=say.heading("interval")
    )


def _table(
    rows: pd.DataFrame,
    say: Words,
    keys: tuple[str, ...],
    figures: tuple[str, ...],
    headings: Mapping[str, str] | None = None,
) -> TextTable:
    """Each figure that has an interval is followed by it."""
    columns, named = [*keys], dict(headings or {})
    for name in figures:
        has_interval = f"{name}_low" in rows
        columns += [name, *[f"{name}_interval"] * has_interval]
        named[f"{name}_interval"] = say.heading("interval")
    return say.table(rows, *columns, **named)


def _gap_table(rows: pd.DataFrame, say: Words) -> TextTable:
    return _table(rows, say, ("model", "against"), ("ic_gap", "rank_ic_gap"))


def _quintile_table(rows: pd.DataFrame, headings: Mapping[str, str], say: Words) -> TextTable:
    return _table(rows, say, ("model", "horizon", *QUINTILE_COLUMNS), ("long_short",), headings)


def _part_table(
    ranking: RankingFindings, strategy: str, parts: tuple[str, ...], say: Words, brief: bool = False
) -> TextTable:
    rows = ranking.attribution
    rows = rows[rows["strategy"] == strategy].set_index("part").loc[[*parts]]
    rows = rows.rename(lambda part: say(f"part_{part}"))
    return _table(rows, say, ("part",), ("annual",) if brief else ("annual", "contribution"))


def _score_exposures(ranking: RankingFindings, say: Words) -> TextTable:
    table = _exposure_table(ranking.score_exposures, say)
    residual = ranking.score_exposures.rename(columns=lambda k: k.removeprefix("residual_"))
    ic = _table(residual, say, (), ("ic",), {"ic": say.heading("residual_ic")})
    rows = [[*left, *right] for left, right in zip(table.rows, ic.rows, strict=True)]
    return TextTable(table.headings + ic.headings, table.numeric + ic.numeric, rows)


def _exposure_table(rows: pd.DataFrame, say: Words) -> TextTable:
    """Its first column is a model or a strategy."""
    key = "model" if "model" in rows else "strategy"
    names = [name for name in (*EXPOSURES, "net_beta") if name in rows]

    def cells(row: Mapping[Any, Any]) -> list[str]:
        return [say.name(row[key]), *(say.figure("loading", row[name]) for name in names)]

    headings = [say.heading(key), *(say(f"part_{name}") for name in names)]
    return TextTable(
        headings, [False] + [True] * len(names), [*map(cells, rows.to_dict("records"))]
    )
