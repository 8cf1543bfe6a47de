"""Picks from a file the series, and then the columns, that give a holder's return."""

import re
from collections.abc import Mapping
from dataclasses import replace

from ..errors import InputError, suggest
from ..exchange.codes import is_known_code, normal_code
from ..reading.lines import Row
from ..reading.table_finder import RawTable
from ..reading.wide import side_by_side
from ..text import normalize_text, some
from .roles import EVENTS, FLOWS, GAINS, LEVELS, RETURNS, TOTALS, VALUES, role_of

Roles = dict[str, int]
"""The column of each role. `number` is one of no known role, which holds values or returns."""

# Beside a cumulative or an adjusted value, these are the value of a unit.
_BARE_VALUE = re.compile(
    r"(?:(?:基金|产品|最新)?净值|nav|net[ _]?(?:asset[ _])?value|value) ?(?:\(.*)?"
)
_STRATEGY_NAV = re.compile(
    r"(?!.*(?:基准|指数|沪深|中证|上证|超额|bench|index|excess)).*(?:净值|nav)\W*"
)
_BESIDE_A_TOTAL = (*FLOWS, "other_flow", "units", "idle_cash", *GAINS)


def series_in(file: RawTable, wanted: str | None) -> tuple[RawTable, str | None]:
    """The series that is `wanted`, or the file's only one, and its name if the file gives any.

    Several may stand side by side under two rows of headings, or be listed with their codes.
    """
    listings = [_listed(file, field) for field in ("symbol", "name")]
    listings = [found for found in listings if len(found) > 1] or [
        _beside_each_other(file) or listings[0]
    ]
    found = next((found for found in listings if _match([*found], wanted)), listings[0])
    if not found:
        return file, None
    name = _chosen(file, [*found], wanted if len(found) > 1 else None)
    return found[name], name


def is_named(name: str | None, wanted: str | None) -> bool:
    """Whether both are spellings of one heading or code, as 沪深300 and 000300.SH are."""
    if name is None or wanted is None:
        return False
    is_code = is_known_code(name) and normal_code(name) == normal_code(wanted)
    return is_code or normalize_text(name).split() == normalize_text(wanted).split()


def roles_in(file: RawTable, wanted: str | None, as_returns: bool) -> Roles:
    """The column that is `wanted`, or else the best, and those that explain its moves."""
    labels = [at for field in ("date", "symbol", "name") for at in file.columns.get(field, [])]
    headings = {
        at: text
        for at, text in file.headings.items()
        if at not in labels and role_of(text) != "date"
    }
    found = _by_role(file, headings)
    named = None if wanted is None else _column(file, headings, wanted)
    if as_returns:
        return {"number": _returns(file, headings, found) if named is None else named}
    fund = _of_a_fund(file, headings, found)
    if fund and named in (None, *(fund.get(role) for role in LEVELS)):
        return fund
    main = _values(file, headings, found) if named is None else named
    return _around(file, main, found)


def lone_role(heading: str) -> str:
    """Of a column that is read without any other."""
    return role if (role := role_of(heading)) in LEVELS else "number"


def _listed(file: RawTable, field: str) -> dict[str, RawTable]:
    """The rows of each code or name. If no two share a date, it is one series that was renamed."""
    if field not in file.columns:
        return {}
    at, dates = file.columns[field][0], file.column("date")
    if not file.body.drop_duplicates([at, dates]).dropna(subset=at).duplicated(dates).any():
        return dict.fromkeys(file.body[at].dropna()[:1], file)
    return {str(k): replace(file, body=rows) for k, rows in file.body.groupby(at, sort=False)}


def _beside_each_other(file: RawTable) -> dict[str, RawTable]:
    """Empty if each is headed by its name alone, as it may then hold returns or closes."""
    found = dict(side_by_side(file))
    is_bare = all(
        normal_code(file.headings.get(at, "")) == normal_code(name)
        for name, series in found.items()
        for at in series.headings
    )
    return {} if is_bare else found


def _by_role(file: RawTable, headings: Row) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for at, heading in headings.items():
        # An empty column of payouts says that there were none. Any other says nothing.
        if (role := role_of(heading)) and (role in EVENTS or file.body[at].notna().any()):
            found.setdefault(role, []).append(at)
    return found


def _of_a_fund(file: RawTable, headings: Row, found: Mapping[str, list[int]]) -> Roles:
    """A unit's value and the columns about its payouts. Empty unless it is one fund's file."""
    if any(len(found.get(role, [])) > 1 for role in LEVELS):
        return {}
    roles = {role: found[role][0] for role in (*LEVELS, *EVENTS, "factor") if role in found}
    values = [at for at, text in headings.items() if _BARE_VALUE.fullmatch(normalize_text(text))]
    closes = [at for at in file.columns.get("close", []) if at not in roles.values()]
    if "unit" not in roles and values:
        roles |= {"unit": values[0]} if roles else {}
    elif "unit" not in roles and closes:
        # A close may be restated for splits and dividends, so those listed beside it are not added.
        roles = {role: at for role, at in roles.items() if role not in EVENTS}
        roles |= {"unit": closes[0]} if roles else {}
    if roles.keys().isdisjoint(LEVELS):
        return {}
    return roles | ({"growth": found["growth"][0]} if "growth" in found else {})


def _values(file: RawTable, headings: Row, found: Mapping[str, list[int]]) -> int:
    """Values come before returns, which vendors round, and a unit's value before an account's."""
    if any(len(found.get(role, [])) > 1 for role in LEVELS):
        return _column(file, headings, None)
    totals = next((found[role] for role in TOTALS if role in found), [])
    closes = file.columns.get("close", [])
    others = {
        at: normalize_text(text) for at, text in headings.items() if role_of(text) not in TOTALS
    }
    choices = (
        [at for at in file.columns.get("value", []) if at in others],
        [at for at, text in others.items() if totals and _STRATEGY_NAV.fullmatch(text)],
        (closes if closes and totals == found.get("holdings") else totals + closes),
        [at for at, text in others.items() if VALUES.search(text) and not RETURNS.search(text)],
        [at for at, text in others.items() if RETURNS.search(text)],
    )
    best = next(filter(None, choices), [])
    return best[0] if len(best) == 1 else _column(file, headings, None)


def _returns(file: RawTable, headings: Row, found: Mapping[str, list[int]]) -> int:
    best = found.get("growth") or [
        at for at in headings if RETURNS.search(normalize_text(headings[at]))
    ]
    return best[0] if len(best) == 1 else _column(file, headings, None)


def _around(file: RawTable, main: int, found: Mapping[str, list[int]]) -> Roles:
    """What may be an account's worth comes with its flows, and any other value with its growth."""
    heading = file.headings[main]
    is_total = role_of(heading) in TOTALS
    has_flows = not found.keys().isdisjoint((*FLOWS, "other_flow", "units"))
    if is_total or (has_flows and _BARE_VALUE.fullmatch(normalize_text(heading))):
        beside = {role: found[role][0] for role in _BESIDE_A_TOTAL if role in found}
        # Of two columns of deposits, one may repeat the other or add to it.
        if seconds := [at for role in FLOWS for at in found.get(role, [])[1:]]:
            beside["other_flow"] = seconds[0]
        return {"total": main} | beside
    is_plain = any(main in file.columns.get(field, []) for field in ("value", "close"))
    if is_plain and lone_role(heading) == "number" and "growth" in found:
        return {"number": main, "growth": found["growth"][0]}
    return {lone_role(heading): main}


def _column(file: RawTable, headings: Row, wanted: str | None) -> int:
    name = _chosen(file, [*headings.values()], wanted)
    return next(at for at, heading in headings.items() if heading == name)


def _match(names: list[str], wanted: str | None) -> str | None:
    return next((name for name in names if is_named(name, wanted)), None)


def _chosen(file: RawTable, names: list[str], wanted: str | None) -> str:
    if wanted is None and len(names) != 1:
        raise InputError(
            f"{file.name} has {some(names) or 'only dates'}. Name the one with the values or the "
            "returns, by `column=`. For a portfolio, name it 'nav' if it is "
            "a column, or save it by itself."
        )
    if (name := names[0] if wanted is None else _match(names, wanted)) is None:
        raise InputError(
            f"{file.name} has no column '{wanted}'. {suggest(wanted or '', names[:50])}"
        )
    return name
