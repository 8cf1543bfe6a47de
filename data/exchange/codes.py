"""One spelling for each code, and what kind of thing it names."""

import math
import re
import tomllib
from functools import lru_cache
from pathlib import Path

from ..text import normalize_text, ungrouped
from .contracts import LETTER_PATTERN, MONTH_LETTERS
from .spec import bundled_specs

CODES = tomllib.loads(Path(__file__).with_name("codes.toml").read_text("utf-8"))

_EXCHANGES = "|".join(CODES["shanghai"] + CODES["shenzhen"] + CODES["cffex"])
_MARKED = (
    re.compile(rf"(?P<code>.+)\.(?P<exchange>{_EXCHANGES})"),
    re.compile(rf"(?P<exchange>{_EXCHANGES})[.#:]?(?P<code>[\dH]\d{{5}})"),
    re.compile(r"(?P<exchange>(?:KQ\.M@)?CFFEX\.|\d\d[#_])(?P<code>.+)"),
)
_PRODUCTS = "|".join(CODES["index_futures"])
_CONTINUOUS = re.compile(
    rf"(?:{_PRODUCTS})(?:{CODES['continuous']})|[A-Z]{{1,2}}(?:88[89]?|8888|9999|0[0-3]C\d)"
)
# CME:ESH2020, /ESH0, ESH20.CME and ESH0 Index; then ES-2020H, ES 03-20 and ES202003.
_CONTRACTS = (
    (rf"(?:[A-Z_]+[:/]|[/@])?{LETTER_PATTERN}(?:\.CME|\.CBT| INDEX)?", r"\1\2\3"),
    (rf"([A-Z]{{1,4}}) ([{MONTH_LETTERS}]\d\d)", r"\1\2"),
    (rf"([A-Z]{{1,4}})-(\d{{4}})([{MONTH_LETTERS}])", r"\1\3\2"),
    (r"([A-Z]{1,4}) (0[1-9]|1[0-2])-(\d\d)", r"\1\3\2"),
    (r"([A-Z]{1,4})(?:19|20)(\d\d(?:0[1-9]|1[0-2]))", r"\1\2"),
)
_OPTION = re.compile(rf"({'|'.join(CODES['options'])})(\d\d(?:0[1-9]|1[0-2]))-?([CP])-?(\d+)")


@lru_cache(maxsize=2**14)
def normal_code(text: str) -> str | None:
    """`000300` for `sh.000300`, `399300.SZ`, `300` or `沪深300`. None if it cannot be a code."""
    code, exchange = _code_and_exchange(text)
    if option := _OPTION.fullmatch(code):
        return "{}{}-{}-{}".format(*option.groups())
    if code in CODES["index_futures"]:
        return f"{code}.MAIN"
    # Shenzhen's shares have the same numbers as Shanghai's indices.
    if exchange in CODES["shenzhen"] and code.startswith("000"):
        return f"{code}.SZ"
    code = CODES["aliases"].get(code.removesuffix("指数"), re.sub(r"\s+", "", code))
    return code if re.fullmatch(r"[\w^][\w.^=&/()-]{0,31}", code) else None


def share_code(text: str) -> str | None:
    """As `normal_code`, for what is known to be a share: a bare `000001` is `000001.SZ`."""
    return f"{normal_code(text)}.SZ" if is_ambiguous(text) else normal_code(text)


def is_ambiguous(text: str) -> bool:
    """Whether it is a bare `000xxx`, which names both a Shanghai index and a Shenzhen share."""
    code, exchange = _code_and_exchange(text)
    return not exchange and bool(re.fullmatch(r"000\d{3}", code))


def _code_and_exchange(text: str) -> tuple[str, str]:
    code, exchange = re.sub(r"^=\"(.*)\"$|^'", r"\1", normalize_text(text)).upper(), ""
    if marked := next(filter(None, (form.fullmatch(code) for form in _MARKED)), None):
        code, exchange = marked["code"], marked["exchange"]
    if number := re.fullmatch(r"(\d+)(?:\.0+)?", ungrouped(code)):
        code = number[1].zfill(6)
    for pattern, template in _CONTRACTS:
        if contract := re.fullmatch(pattern, code):
            return contract.expand(template), exchange
    return code, exchange


def is_continuous(code: str) -> bool:
    """Whether it names futures spliced or weighted into one series, which nobody can hold."""
    return bool(_CONTINUOUS.fullmatch(code))


def is_index(code: str) -> bool:
    """Whether it names an index of any bundled market. Where the market is known, ask its spec."""
    return any(spec.is_index(code) for spec in bundled_specs())


def is_bundled_future(code: str) -> bool:
    """Whether it is spelt as a contract of a bundled product: `IF2212`, `ES2003` or `ESH20`."""
    products = "|".join(product for spec in bundled_specs() for product in spec.products)
    return bool(re.fullmatch(rf"(?:{products})(?:\d{{4}}|[{MONTH_LETTERS}]\d{{1,4}})", code))


def is_listed(code: str) -> bool:
    """Whether it names a fund or a share in Shanghai or Shenzhen."""
    return bool(re.fullmatch(CODES["listed"], code))


def is_share(code: str) -> bool:
    """Whether it names a share in Shanghai or Shenzhen, and not a fund."""
    return bool(re.fullmatch(CODES["share"], code))


def is_holding(code: str) -> bool:
    """Whether it looks like a fund or a share, on any exchange."""
    other = re.fullmatch(CODES["other_holding"], code) and not is_continuous(code)
    return is_listed(code) or bool(other)


def is_chinese(code: str) -> bool:
    """Whether it is a code or a name from the mainland, where volumes often come in lots."""
    return bool(re.fullmatch(r"[\dH]\d{5}(?:\.SZ)?", code)) or not code.isascii()


def is_ticker(text: str) -> bool:
    """Whether it is written as a ticker from outside the mainland, such as `BRK-B` or `^GSPC`."""
    return bool(re.fullmatch(CODES["ticker"], text))


def is_code(text: str) -> bool:
    return is_known_code(text) or is_ticker(text)


def is_etf_option(code: str) -> bool:
    return bool(re.fullmatch(CODES["etf_option"], code))


def tick_of(code: str) -> float:
    """The step in an ETF's or an A share's price, and NaN for anything else."""
    kinds = CODES["ticks"].values()
    return next((kind["size"] for kind in kinds if re.fullmatch(kind["codes"], code)), math.nan)


def is_known_code(text: str) -> bool:
    """Whether it is surely a code or an index's name, and not some other word or number."""
    code = normal_code(text) or ""
    spelt_out = not re.fullmatch(r"[\d.]{1,5}|\d+\.\d+", text)
    known = re.fullmatch(r"[\dH]\d{5}(?:\.SZ)?", code) or is_bundled_future(code)
    return spelt_out and bool(
        known or is_continuous(code) or is_etf_option(code) or option_terms(code)
    )


@lru_cache(maxsize=2**14)
def option_terms(code: str) -> tuple[str, str, str, float] | None:
    """The underlying, month (`2024-01`), type and strike in a CFFEX option's code."""
    if not (option := _OPTION.fullmatch(code)):
        return None
    product, month, kind, strike = option.groups()
    return CODES["options"][product], f"20{month[:2]}-{month[2:]}", kind, float(strike)
