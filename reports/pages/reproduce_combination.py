"""The combination paper's Tables 1 to 8 and its charts, beside what it printed."""

from typing import Any

import numpy as np
import pandas as pd

from ...engine.reproductions.combination import CAUSAL, PROTOCOLS, WALK, WHOLE, CombinationResults
from ..rendering import charts
from ..rendering.page import Answer, Block
from ..rendering.words import Words
from .reproductions import Reproduction, published, reproduction

_MEASURES = ["MSE", "MAE", "MAPE %"]
_COLUMNS = ["published", *PROTOCOLS]
# The share of no-change's error that the method must be under to have gained. The paper has 0.31.
_A_GAIN = 0.9
_BANDS = ["high", "medium", "low"]
_MODES = [*(f"IMF{number}" for number in range(1, 20)), "Residual"]


def combination_reproduction(results: CombinationResults, language: str = "en") -> Reproduction:
    say, printed, errors = Words(language), published("combination"), results.errors
    misses = errors["error"].abs()
    measures = misses**2, misses, 100 * (misses / errors["actual"])
    losses = errors.assign(**dict(zip(_MEASURES, measures, strict=True)))
    by_seed = losses.groupby(["stage", "source", "protocol", "seed"])[_MEASURES].mean()
    alone, banded, adjusted, weighted = (
        (_error_table(by_seed, stage, published_errors), ",.2f")
        for stage, published_errors in printed["errors"].items()
    )
    of_prices, of_errors = (_mode_tables(results, name, printed) for name in ("price", "error"))
    tables = [alone, *of_prices, banded, *of_errors, adjusted, weighted]
    stages = {
        say(f"stage_{name}"): table.xs("MSE", level=1).loc[source]
        for name, table, source in (
            ("plain", alone[0], "atm"),
            ("bands", banded[0], "atm"),
            ("adjusted", adjusted[0], "atm"),
            ("weighted", weighted[0], "weighted"),
        )
    }
    final, naive = (pd.Series(weighted[0].T[name, "MSE"]) for name in ("weighted", "no-change"))
    conclusion = pd.DataFrame({**stages, "no-change": naive}).T
    answers = _answers(final, naive, say)
    return reproduction(
        "combination", answers, (conclusion, ",.0f"), tables, _charts(results, say), say
    )


def _answers(model_errors: pd.Series, naive: pd.Series, say: Words) -> list[Answer]:
    """From the method's MSE and no-change's, by protocol."""
    gains = model_errors / naive < _A_GAIN
    key = "holds" if gains[CAUSAL] else "looks_ahead" if gains[WHOLE] else "fails"
    values = {
        "printed": model_errors["published"],
        "whole": model_errors[WHOLE],
        "causal": model_errors[CAUSAL],
    }
    line = say("combination_conclusion", naive=naive[CAUSAL], **values)
    answers = [Answer(say("combination_question"), "fact", say(f"combination_{key}"), [line])]
    for key, way in (("whole_series", WHOLE), ("random_walk", WALK), ("causal", CAUSAL)):
        line = say(
            "combination_finding", protocol=say(key), own=model_errors[way], naive=naive[way]
        )
        headline = say("combination_headline", ratio=model_errors[way] / naive[way])
        answers.append(Answer(say(f"{key}_question"), "unknown", headline, [line]))
    return answers


def _charts(results: CombinationResults, say: Words) -> list[Block]:
    final = results.errors.query("stage == 'weighted' and seed == 0")
    misses = final.pivot(index="date", columns="protocol", values="error")[[WHOLE, CAUSAL]]
    close = final[final["protocol"] == WHOLE].set_index("date")["actual"]
    paths = misses.rsub(close, axis="index").assign(close=close)
    label = {WHOLE: say.name(WHOLE), CAUSAL: say.name(CAUSAL), "close": say.term("close")}
    blocks = [
        say.block("weighted_forecast", charts.lines(paths.rename(columns=label), ",.1f")),
        say.block("weighted_errors", charts.lines(misses.rename(columns=label), ",.1f")),
    ]
    for series, modes in results.modes.items():
        modes = modes.rename(columns=say.term)
        each = [Block(k, charts.lines(modes[[k]], ",.1f"), half=True) for k in modes.columns]
        blocks.append(say.block(f"{series}_modes", each))
    return blocks


def _mode_tables(
    results: CombinationResults, series: str, printed: dict[str, Any]
) -> list[tuple[pd.DataFrame, str]]:
    rows = results.entropies[results.entropies["series"] == series]
    entropies, sizes = printed["entropies"][series], printed["band_sizes"][series]
    bands = _band_table(rows[rows["seed"] == 0], [*entropies], sizes)
    return [(_entropy_table(rows, entropies), ".3f"), (bands, "")]


def _error_table(
    by_seed: pd.DataFrame, stage: str, printed: dict[str, list[float]]
) -> pd.DataFrame:
    blocks = {}
    extras = [("blended", ""), ("no-change", "")] if stage == "weighted" else [("no-change", "")]
    for name, source in [*((stage, source) for source in printed), *extras]:
        keys = by_seed.droplevel(["protocol", "seed"]).index
        seeds = by_seed[keys.isin([(name, source)])].groupby("protocol")
        block = seeds.mean().assign(lowest=seeds["MSE"].min(), highest=seeds["MSE"].max()).T
        if name == stage:
            block["published"] = pd.Series(np.multiply(printed[source], [1, 1, 100]), _MEASURES)
        blocks[source or name] = block.reindex(columns=_COLUMNS)
    return pd.concat(blocks)


def _entropy_table(rows: pd.DataFrame, printed: dict[str, list[float]]) -> pd.DataFrame:
    table = rows.pivot_table("entropy", ["source", "mode"], "protocol")
    index = pd.MultiIndex.from_product([list(printed), _MODES])
    table = table.reindex(index=index, columns=_COLUMNS)
    for source, values in printed.items():
        for mode, value in zip([*_MODES[:9], "Residual"], values, strict=True):
            table.loc[(source, mode), "published"] = value
    return table.dropna(how="all")


def _band_table(rows: pd.DataFrame, sources: list[str], sizes: list[int]) -> pd.DataFrame:
    short = rows["mode"].str.removeprefix("IMF").replace({"Residual": "R"})
    table = short.groupby([rows["source"], rows["band"], rows["protocol"]]).agg(" ".join).unstack()
    table = table.reindex(index=pd.MultiIndex.from_product([sources, _BANDS]), columns=_COLUMNS)
    members = np.split(np.array([*"123456789R"]), np.cumsum(sizes)[:-1])
    return table.assign(published=[" ".join(band) for band in members] * len(sources))
