"""The vendors' words, from `vendor_headings.toml`, and what a heading means."""

import re
import tomllib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..exchange.codes import is_known_code, is_ticker
from ..text import normalize_text
from .headings import columns_under, ranking_of

_LAYOUTS = tomllib.loads(Path(__file__).with_name("vendor_headings.toml").read_text("utf-8"))
_UNIT = re.compile(
    r"\(.*?\)|\[.*|%|(?:[/_ ]|(?<=[价量额]))[百千万亿]*[手股份张元点]$"
    r"|[/_ ](?:cny|rmb|usd|hkd|eur|yuan|points|pts|lots|shares)$",
    re.DOTALL,
)
_BILINGUAL = re.compile(r"(?P<chinese>.*[^ -~][^a-z_]*)_?(?P<mnemonic>[a-z][a-z_ ]*\d?)")
_JOINT = re.compile(r"[\s._:-]+|(?=[^ -~])")

WORDS: dict[str, list[str]] = _LAYOUTS["words"]
MULTIPLES: dict[str, float] = _LAYOUTS["multiples"]
SAYS_ADJUSTED = re.compile("|".join(WORDS["adjusted"]))


class Vendor(NamedTuple):
    name: str
    signs: list[str]
    volume: float
    index_volume: float


def _stem(heading: str) -> str:
    return re.sub(r"[\W_]", "", _UNIT.sub("", normalize_text(heading)))


_plain_rank = ranking_of(_LAYOUTS["headings"], _stem)
_AFTER_ANY_PLAIN = sum(map(len, _LAYOUTS["headings"].values()))


def spellings_of(heading: str) -> list[str]:
    """A heading and then, if it is in two languages as `收盘价(元)_Clpr` is, each of its halves."""
    both = _BILINGUAL.fullmatch(normalize_text(heading))
    return [heading, *(both.groups() if both else ())]


@lru_cache(maxsize=2**12)
def _ranked(heading: str) -> tuple[str, int] | None:
    """Its field and its rank there. A heading in two languages comes after the plain ones."""
    whole, *halves = map(_plain_rank, spellings_of(heading))
    if not (found := whole or next(iter(halves), None)):
        return None
    field, rank = found
    if field == "close" and SAYS_ADJUSTED.search(normalize_text(heading)):
        return "adjusted_close", _AFTER_ANY_PLAIN
    return field, rank + (0 if whole else _AFTER_ANY_PLAIN * (1 + halves.count(None)))


def field_of(heading: str) -> str | None:
    """`close` for `收盘价(元)`."""
    return (_ranked(heading) or (None,))[0]


@lru_cache(maxsize=2**12)
def code_and_heading(text: str) -> tuple[str, str] | None:
    """`CFFEX.IF2303` and `close` for `CFFEX.IF2303.close`, or for the two the other way round."""
    if field_of(text):
        return None
    text = re.sub(r"^\('(.+)', '(.+)'\)$", r"\1 \2", text)
    for joint in _JOINT.finditer(text[:80]):
        left, right = text[: joint.start()], text[joint.end() :]
        for code, heading in ((left, right), (right, left)):
            field = "adjusted_close" if heading == "Adjusted" else field_of(heading)
            # A few capitals may as well be a word, as in NET value or MAX HIGH.
            is_named = is_ticker(code) and field != "value" and not heading.isupper()
            if field and (is_named or is_known_code(code)):
                return code, "adj close" if heading == "Adjusted" else heading
    return None


def unit_of(heading: str) -> str:
    """`(万手)` for `成交量(万手)`, and `%` for `rate_pct`."""
    if _stem(heading).endswith("pct"):
        return "%"
    return "".join(_UNIT.findall(normalize_text(heading))).replace("_", " ")


def best_columns(headings: Mapping[int, str]) -> dict[str, list[int]]:
    """For each field, the columns that bear its best heading.

    Adjusted closes stand in as the `close` where there are no others.
    """
    columns = columns_under(headings, _ranked)
    if "adjusted_close" in columns and "close" not in columns:
        columns["close"] = columns.pop("adjusted_close")
    return columns


def vendor_of(text: str) -> Vendor | None:
    """The vendor whose signs are all in this text."""
    text = normalize_text(text)
    vendors = (Vendor(**entry) for entry in _LAYOUTS["vendors"])
    return next((v for v in vendors if all(re.search(sign, text) for sign in v.signs)), None)
