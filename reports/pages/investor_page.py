"""A fact sheet of two pages for an investor, on a run's strategy or on any series of returns."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import pandas as pd
from rich.cells import cell_len

from ...data import InputError
from ...data.table_formats import TextTable, as_json
from ..rendering import charts
from ..rendering.page import Answer, Block, KeyFigure, Page, Picture, Report
from ..rendering.words import Words
from ..statistics.fees import after_fees
from ..statistics.history import by_month, net_values, worst_drawdowns
from ..statistics.inference import MIN_OBSERVATIONS
from ..statistics.relative import active_figures, trailing_returns
from ..statistics.returns import Track, by_year, growth_figures, headline_return, performance_stats
from ..statistics.summary import Findings
from .forecast_verdict import forecast_answer
from .key_figures import beside_benchmark
from .return_blocks import (
    drawdown_chart,
    drawdowns_block,
    months_table,
    palette_of,
    shared_dates_note,
)
from .universe_verdict import universe_answer
from .verdicts import drawdown_answer, interest_share, profit_answer, run_risk_answer

# As many rows of months and of drawdowns, and as long a description, as two sheets have room for.
_YEARS, _DRAWDOWNS, _DESCRIPTION_WIDTH = 20, 3, 1000
_LOGO_MB = 10


@dataclass(frozen=True)
class Investor:
    """The `audience` that gets a fact sheet, with the fees to deduct and a logo.

    Examples
    --------
    >>> Investor(management_fee_pct=1, performance_fee_pct=20).simulated
    False
    """

    logo: str | Path | None = None
    """A PNG, JPEG, GIF, WebP or SVG file."""
    management_fee_pct: float = 0
    """A year."""
    performance_fee_pct: float = 0
    """Of the gains above the high-water mark."""
    simulated: bool = False
    """Whether a series of returns comes from a backtest. A run always does."""

    def __post_init__(self) -> None:
        if not (0 <= self.management_fee_pct <= 10 and 0 <= self.performance_fee_pct <= 80):
            raise InputError(
                "`management_fee_pct=` must be from 0 to 10, "
                "and `performance_fee_pct=` from 0 to 80."
            )
        if 0 < self.performance_fee_pct < 1:
            raise InputError(
                "`performance_fee_pct=` is in percent. For a fifth of the gains, give 20."
            )


Audience = Literal["desk", "investor"] | Investor


def investor_of(audience: Audience) -> Investor | None:
    if isinstance(audience, Investor):
        return audience
    if audience not in ("desk", "investor"):
        raise InputError(f"There is no audience '{audience}'. Choose desk or investor.")
    return Investor() if audience == "investor" else None


def checked_description(text: str | None) -> str | None:
    """As one paragraph. A Chinese character counts as two."""
    text = " ".join((text or "").split())
    if cell_len(text) > _DESCRIPTION_WIDTH:
        raise InputError(
            f"The description may have {_DESCRIPTION_WIDTH:,} characters, or half as many in "
            f"Chinese. Shorten it by {1 - _DESCRIPTION_WIDTH / cell_len(text):.0%}."
        )
    return text or None


@dataclass(frozen=True)
class Origin:
    """What a run, or else a file of returns, brings to its fact sheet."""

    title: str
    description: Sequence[str]
    warnings: Sequence[str]
    notes: list[str]
    """On how the data was read. They are for the terminal and the JSON alone."""
    found: Findings | None = None
    """A run's."""
    rate_pct: float | None = None
    """A file's risk-free rate. A run has the overnight rate."""


def investor_report(
    gross: Track, origin: Origin, investor: Investor, say: Words
) -> Report[pd.DataFrame]:
    is_run, fees = origin.found is not None, _fees(investor)
    track = after_fees(gross, fees["management"] / 100, fees["performance"] / 100)
    lead, benchmark, values = track.lead, track.benchmark, net_values(track.whole)[track.lead]
    figures = performance_stats(track, *track.pair)
    figures["net_value"] = 1 + figures["total_return"]
    if benchmark:
        figures = figures.join(pd.DataFrame(active_figures(track), [lead]))
    months, worst = by_month(track.whole.returns[lead]), worst_drawdowns(values)
    trailing, years = trailing_returns(track), by_year(track)
    is_simulated, charged = is_run or investor.simulated, any(fees.values())
    caveat = "simulated" if is_simulated else "pro_forma" if charged else None
    notes = _notes(gross, fees, origin.rate_pct, say)
    notes += [say("latest_years", count=_YEARS)] if len(months) > _YEARS else []
    listed = say("and").join(say(f"{k}_fee", rate=pct) for k, pct in fees.items() if pct)
    terms = say(
        "after_fees" if charged else "before_fees" if is_run else "as_supplied", fees=listed
    )
    beside = {"benchmark_return": years["benchmark_return"], "difference": years["difference"]}
    monthly = months_table(months.tail(_YEARS), say, **beside if benchmark else {})
    falls = [
        Block("", drawdown_chart(track)),
        replace(drawdowns_block(worst[:_DRAWDOWNS], lead, say), title=""),
    ]
    returns = say.block("trailing", _trailing_table(trailing, track, say))
    risk = say.block("risk_adjusted", _intervals(track, figures, say))
    page = Page(
        say,
        origin.title,
        say("investor_subtitle", first=values.index[0], last=values.index[-1], fees=terms),
        _commentary(track, figures, origin.found, say),
        [
            returns,
            risk,
            say.block("monthly", monthly),
            say.block("falls", falls),
            say.block("about_figures", notes),
        ],
        [*([say(caveat)] if caveat else []), *origin.warnings],
        {"": _key_figures(track, figures, say)},
        [returns, Block("", origin.notes)],
        description=origin.description,
        chart=say.block("net_value", charts.lines(net_values(track), ".4f", palette_of(track))),
        is_handout=True,
        logo=_logo(Path(investor.logo)) if investor.logo else None,
        stamp=say(f"{caveat}_stamp") if caveat else "",
    )
    metrics = {
        "simulated": is_simulated,
        **{f"{kind}_fee_pct": pct for kind, pct in fees.items()},
        "strategy": lead,
        "benchmark": benchmark,
        "description": [*origin.description],
        "strategies": as_json(figures, "index"),
        "trailing": as_json(trailing, "index"),
        "years": as_json(years, "index"),
        "months": as_json(months.rename(columns=str), "index"),
        "drawdowns": as_json(worst),
        "notes": [*dict.fromkeys([*notes, *origin.notes])],
    }
    return Report(figures, page, metrics, table=figures)


def _commentary(
    track: Track, figures: pd.DataFrame, found: Findings | None, say: Words
) -> list[Answer]:
    """The verdict's sentences, after fees, under plain headings."""
    interest = interest_share(found, track.lead) if found else 0
    # A page that gives the model's p-values must give alpha's too.
    profit = profit_answer(figures, track.lead, track.benchmark, say, interest, found is not None)
    answers = {"performance": profit}
    if found:
        model = universe_answer(found, say, False) or forecast_answer(found, say, False)
        answers |= {} if "not_used" in model.codes else {"model": model}
        # The cash for margin is the manager's problem until it forces a trade.
        answers["risk"] = run_risk_answer(found, track, say, weighs_cash=False)
    else:
        answers["risk"] = drawdown_answer(track, say)
    return [
        replace(answer, question="", outcome="fact", headline=say(f"sheet_{topic}"))
        for topic, answer in answers.items()
    ]


def _key_figures(track: Track, figures: pd.DataFrame, say: Words) -> list[KeyFigure]:
    gain = headline_return(track.whole.years)
    columns = ("net_value", gain, "volatility", "max_drawdown", "sharpe")
    shown = [beside_benchmark(column, track, figures, say) for column in columns]
    if track.benchmark and gain == "cagr":
        excess = say.figure("cagr", figures["excess"][track.lead])
        shown.append(KeyFigure(say.heading("excess"), excess, say("a_year")))
    return shown


def _trailing_table(trailing: pd.DataFrame, track: Track, say: Words) -> TextTable:
    headings = [
        say("annualised", period=say.heading(str(name))) if years > 1 else say.heading(str(name))
        for name, years in trailing["years"].items()
    ]
    labels = {"lead": say.name(track.lead)}
    if track.benchmark and trailing["benchmark"].notna().any():
        labels |= {"benchmark": say.name(track.benchmark), "excess": say.heading("difference")}
    rows = [[label, *(say.figure("cagr", v) for v in trailing[k])] for k, label in labels.items()]
    return TextTable(["", *headings], [False] + [True] * len(headings), rows)


def _notes(gross: Track, fees: dict[str, float], rate_pct: float | None, say: Words) -> list[str]:
    rate = say("overnight_rate") if rate_pct is None else f"{rate_pct:g}%"
    most = gross.missing_yield
    return [
        say("trading_costs" if rate_pct is None else "unverified") + say("from_one"),
        *([say("benchmark_pays_nothing")] if gross.benchmark else []),
        *shared_dates_note(gross, say),
        *([say("dividends_unknown", subject=gross.benchmark, most=most)] if most else []),
        *_fee_notes(gross.whole, fees, say),
        say("interval_method", rate=rate, periods=round(gross.whole.periods)),
    ]


def _fees(investor: Investor) -> dict[str, float]:
    return {"management": investor.management_fee_pct, "performance": investor.performance_fee_pct}


def _fee_notes(gross: Track, fees: dict[str, float], say: Words) -> list[str]:
    notes = [say(f"{kind}_terms") for kind, pct in fees.items() if pct]
    returns = gross.returns[gross.lead], gross.excess[gross.lead]
    cagr = growth_figures(*returns, gross.periods, gross.years)["cagr"]
    return notes and [*notes, say("fee_effect", cagr=say.figure("cagr", cagr))]


def _intervals(track: Track, figures: pd.DataFrame, say: Words) -> TextTable:
    row, rows = figures.to_dict("index")[track.lead], []
    meanings = {"sharpe": "sharpe_meaning", "alpha": "alpha_meaning_alone"}
    if track.benchmark:
        meanings |= {"alpha": "alpha_meaning", "beta": "beta_meaning"}
        meanings["information_ratio"] = "information_ratio_meaning"
    for name, meaning in meanings.items():
        value, low, high = (say.figure(name, row[name + end]) for end in ("", "_low", "_high"))
        interval = say("range", low=low, high=high)
        if pd.isna(row[f"{name}_low"]):
            interval = say("too_few" if len(track.returns) < MIN_OBSERVATIONS else "undefined")
        if name == "alpha" and pd.notna(row["alpha_from_dividends"]):
            interval = say("may_be_dividends")
        rows.append([say.heading(name), value, interval, say(meaning)])
    headings = ["", *map(say.heading, ("estimate", "interval", "meaning"))]
    return TextTable(headings, [False, True, True, False], rows)


def _logo(path: Path) -> Picture:
    """An SVG runs no script and fetches nothing, since the page shows it as an image."""
    from PIL import Image

    if not path.is_file() or path.stat().st_size > _LOGO_MB * 2**20:
        raise InputError(f"The logo '{path}' must be a file of at most {_LOGO_MB} MB.")
    content = path.read_bytes()
    refusal = InputError(f"The logo '{path}' is not a PNG, JPEG, GIF, WebP or SVG picture.")
    try:
        if path.suffix.lower() != ".svg":
            picture = Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "GIF", "WEBP"))
            picture.verify()
            return Picture(content, f"image/{picture.format}".lower())
        if ElementTree.fromstring(content).tag == "{http://www.w3.org/2000/svg}svg":
            return Picture(content, "image/svg+xml")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise refusal from None
    raise refusal
