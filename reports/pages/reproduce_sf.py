"""The SF-Transformer paper's Tables 1 to 4 and its charts, beside what it printed."""

from itertools import product

import numpy as np
import pandas as pd

from ...engine.reproductions.sf import NETWORKS, SFResults
from ..rendering import charts
from ..rendering.page import Answer
from ..rendering.words import Words
from .reproductions import Reproduction, published, reproduction

_HORIZONS = [1, 3, 5, 7, 10, 14, 21, 28]
_STATISTICS = ["mean", "deviation", "minimum", "maximum", "skew", "kurtosis"]
_WITH_PARITY = [name for name, (_, price_only) in NETWORKS.items() if not price_only]
_PRICE_ONLY = [name for name in NETWORKS if name not in _WITH_PARITY]
_FORMULAS = ["Arbitrage-free", "Arbitrage-free, in percent and days"]
_LEAD, _NO_CHANGE = "SF-Transformer", "No-change"


def sf_reproduction(results: SFResults, language: str = "en") -> Reproduction:
    say, printed, errors = Words(language), published("sf"), results.errors
    by_product = {code: errors[errors["product"] == code] for code in results.series}
    gains = {code: _information_gain(rows).unstack() for code, rows in by_product.items()}
    gain_rows = {
        (code, label): values
        for code, by_seed in gains.items()
        for label, values in _spread(printed["information"][code], by_seed[_HORIZONS]).items()
    }
    tables = [
        _statistics(results, printed["statistics"]),
        _mape_table(by_product, printed["with_parity"], _WITH_PARITY + _FORMULAS),
        _mape_table(by_product, printed["price_only"], _PRICE_ONLY),
        _frame(gain_rows, _HORIZONS),
    ]
    gain = pd.DataFrame({code: by_seed.mean() for code, by_seed in gains.items()})
    palette, drawn, beside = charts.colours([*NETWORKS, _NO_CHANGE], _NO_CHANGE), [], {}
    for code, rows in by_product.items():
        means = rows.pivot_table("mape", "horizon", "model")
        beside[code, "published"] = printed["with_parity"][code][_LEAD]
        beside[code, "measured"] = means[_LEAD][_HORIZONS].tolist()
        beside[code, _NO_CHANGE] = means[_NO_CHANGE][_HORIZONS].tolist()
        drawn.append(say.block("mapes", charts.lines(means, ".2%", palette), half=True, code=code))
    drawn.append(say.block("information", charts.lines(gain, ".4f"), half=True))
    mapes = _frame(beside, _HORIZONS)
    answers = [*_accuracy(mapes, say), _parity(gain.loc[_HORIZONS], printed["information"], say)]
    conclusion = mapes.rename(columns=say.days), ".2%"
    return reproduction("sf", answers, conclusion, [(table, ".4f") for table in tables], drawn, say)


def _accuracy(mapes: pd.DataFrame, say: Words) -> list[Answer]:
    """A case is a product at a horizon."""
    printed, ours, naive = (
        pd.DataFrame(mapes.xs(name, level=1)) for name in ("published", "measured", _NO_CHANGE)
    )
    beside, against = [], []
    for code in ours.index:
        ends = {
            f"{name}_{horizon}": f"{table.loc[code, horizon]:.2%}"
            for name, table in (("ours", ours), ("printed", printed))
            for horizon in (1, 28)
        }
        beside.append(say("sf_beside", code=code, **ends))
        ratios = ours.loc[code] / naive.loc[code]
        values = {"low": ratios.min(), "high": ratios.max(), "wins": (ratios < 1).sum()}
        against.append(say("sf_finding", code=code, count=len(ratios), **values))
    wins = (printed < naive).to_numpy()
    against.append(say("sf_printed_wins", wins=wins.sum(), count=wins.size))
    return [
        _counted("sf_accuracy_question", ours <= printed, beside, say),
        _counted("sf_question", ours < naive, against, say),
    ]


def _parity(gains: pd.DataFrame, printed: dict[str, list[float]], say: Words) -> Answer:
    theirs = np.array([printed[code] for code in gains.columns])
    values = {"wins": (theirs > 0).sum(), "count": theirs.size, "printed": theirs.mean()}
    line = say("sf_parity", ours=gains.to_numpy().mean(), **values)
    return _counted("sf_parity_question", gains > 0, [line], say)


def _counted(question: str, holds: pd.DataFrame, lines: list[str], say: Words) -> Answer:
    wins, count = holds.to_numpy().sum(), holds.size
    key = "all" if wins == count else "most" if wins > count / 2 else "few" if wins else "none"
    return Answer(say(question), "fact", say(f"cases_{key}", wins=wins, count=count), lines)


def _information_gain(errors: pd.DataFrame) -> pd.Series:
    """Equation 26, by seed and horizon. Each side's best model is the one with least MAPE."""
    logs = []
    for names in (_PRICE_ONLY, _WITH_PARITY):
        side = errors[errors["model"].isin(names)].sort_values("mape")
        logs.append(side.groupby(["seed", "horizon"])["rmse"].first().apply(np.log))
    return logs[0] - logs[1]


def _statistics(results: SFResults, printed: dict[str, dict[str, list[float]]]) -> pd.DataFrame:
    rows = {}
    for code, series in results.series.items():
        for name, x in series.assign(lnF=np.log(series["F"]), lnS=np.log(series["S"])).items():
            rows[code, name, "published"] = printed[code][str(name)]
            moments = x.agg(["mean", "std", "min", "max", "skew", "kurt"]).to_numpy()
            rows[code, name, "measured"] = moments + np.array([0, 0, 0, 0, 0, 3])
    return _frame(rows, _STATISTICS)


def _mape_table(
    errors: dict[str, pd.DataFrame], printed: dict[str, dict[str, list[float]]], models: list[str]
) -> pd.DataFrame:
    rows = {}
    for (code, product_errors), model in product(errors.items(), [*models, _NO_CHANGE]):
        by_seed = product_errors[product_errors["model"] == model].pivot(
            index="seed", columns="horizon", values="mape"
        )
        lines = _spread(printed[code].get(model), by_seed[_HORIZONS])
        lines["measured over 1 to H"] = by_seed.mean().expanding().mean().loc[_HORIZONS].tolist()
        rows |= {(code, model, label): values for label, values in lines.items()}
    return _frame(rows, _HORIZONS)


def _spread(printed: list[float] | None, by_seed: pd.DataFrame) -> dict[str, list[float]]:
    lines = {"published": printed} if printed else {}
    lines["measured"] = by_seed.mean().tolist()
    if len(by_seed) > 1:
        lines |= {"lowest": by_seed.min().tolist(), "highest": by_seed.max().tolist()}
    return lines


def _frame(rows: dict, columns: list) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(list(rows)), columns)
