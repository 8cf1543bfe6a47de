"""Two pages for an investor, on a run's strategy or on any series of returns."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import pandas as pd

from ...data import InputError
from ...data.table_formats import TextTable, as_json
from ..rendering import charts
from ..rendering.page import Block, Page, Picture, Report
from ..rendering.words import Words
from ..statistics.fees import after_fees
from ..statistics.history import by_month, net_values, worst_drawdowns
from ..statistics.inference import MIN_OBSERVATIONS
from ..statistics.returns import Track, growth_figures, performance_stats
from .return_blocks import beside_benchmark, drawdowns_block, months_block, shared_dates_note

_FIGURES = ("net_value", "total_return", "cagr", "volatility", "max_drawdown")
# As many rows of months as two sheets have room for.
_YEARS = 25
_LOGO_MB = 10


@dataclass(frozen=True)
class Investor:
    """The `audience` that gets the short page."""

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


def investor_report(
    gross: Track,
    investor: Investor,
    title: str,
    warnings: Sequence[str],
    desk_notes: list[str],
    say: Words,
    rate_pct: float | None = None,
) -> Report[pd.DataFrame]:
    """Only a series of returns has a `rate_pct`. A run has the overnight rate.

    `desk_notes`, on how the data was read, are for the terminal and the JSON alone.
    """
    is_run, fees = rate_pct is None, _fees(investor)
    track = after_fees(gross, fees["management"] / 100, fees["performance"] / 100)
    values, lead = net_values(track), track.lead
    figures = performance_stats(track, *track.pair).assign(
        net_value=lambda rows: 1 + rows["total_return"]
    )
    own, most = net_values(track.whole)[lead], track.missing_yield
    months, worst = by_month(track.whole.returns[lead]), worst_drawdowns(own)
    is_simulated, charged = is_run or investor.simulated, any(fees.values())
    caveat = "simulated" if is_simulated else "pro_forma" if charged else None
    rate = say("overnight_rate") if is_run else f"{rate_pct:g}%"
    notes = [
        say("trading_costs" if is_run else "unverified"),
        say("from_one"),
        *shared_dates_note(track, say),
        *([say("dividends_unknown", subject=track.benchmark, most=most)] if most else []),
        *_fee_notes(gross.whole, fees, say),
        say("interval_method", rate=rate, periods=round(track.whole.periods)),
        *([say("latest_years", count=_YEARS)] if len(months) > _YEARS else []),
    ]
    listed = say("and").join(say(f"{k}_fee", rate=pct) for k, pct in fees.items() if pct)
    terms = say(
        "after_fees" if charged else "before_fees" if is_run else "as_supplied", fees=listed
    )
    palette, falls = charts.colours(track.pair, track.benchmark), values / values.cummax() - 1
    intervals = _intervals(track, figures, say)
    shown = [beside_benchmark(column, track, figures, say) for column in _FIGURES]
    page = Page(
        say,
        title,
        say("investor_subtitle", first=own.index[0], last=own.index[-1], fees=terms),
        [],
        [
            say.block("net_value", charts.lines(values, ".4f", palette)),
            say.block("risk_adjusted", intervals),
            months_block(months.tail(_YEARS), lead, say),
            say.block(
                "falls",
                [Block("", charts.lines(falls, ".2%", palette)), drawdowns_block(worst, lead, say)],
            ),
            say.block("about_figures", notes),
        ],
        [*([say(caveat)] if caveat else []), *warnings],
        shown,
        [
            Block(terms, say.table(figures, "strategy", *_FIGURES)),
            say.block("risk_adjusted", intervals),
            say.block("notes", desk_notes),
        ],
        is_handout=True,
        logo=_logo(Path(investor.logo)) if investor.logo else None,
        stamp=say(f"{caveat}_stamp") if caveat else "",
    )
    metrics = {
        "simulated": is_simulated,
        **{f"{kind}_fee_pct": pct for kind, pct in fees.items()},
        "strategy": lead,
        "benchmark": track.benchmark,
        "strategies": as_json(figures, "index"),
        "months": as_json(months.rename(columns=str), "index"),
        "drawdowns": as_json(worst),
        "notes": [*dict.fromkeys([*notes, *desk_notes])],
    }
    return Report(figures, page, metrics)


def _fees(investor: Investor) -> dict[str, float]:
    return {"management": investor.management_fee_pct, "performance": investor.performance_fee_pct}


def _fee_notes(gross: Track, fees: dict[str, float], say: Words) -> list[str]:
    notes = [say(f"{kind}_terms") for kind, pct in fees.items() if pct]
    own = gross.returns[gross.lead], gross.excess[gross.lead]
    cagr = growth_figures(*own, gross.periods, gross.years)["cagr"]
    return notes and [*notes, say("fee_effect", cagr=say.figure("cagr", cagr))]


def _intervals(track: Track, figures: pd.DataFrame, say: Words) -> TextTable:
    own, rows = figures.to_dict("index")[track.lead], []
    meanings = {"sharpe": "sharpe_meaning", "alpha": "alpha_meaning_alone"}
    if track.benchmark:
        meanings |= {"alpha": "alpha_meaning", "beta": "beta_meaning"}
    for name, meaning in meanings.items():
        value, low, high = (say.figure(name, own[name + end]) for end in ("", "_low", "_high"))
        interval = say("range", low=low, high=high)
        if pd.isna(own[f"{name}_low"]):
            interval = say("too_few" if len(track.returns) < MIN_OBSERVATIONS else "undefined")
        if name == "alpha" and pd.notna(own["alpha_from_dividends"]):
            interval = say("may_be_dividends")
        rows.append([say.heading(name), value, interval, say(meaning, benchmark=track.benchmark)])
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
