"""An experiment's settings, and how they are read from TOML."""

import datetime as dt
import re
import tomllib
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
import tomli_w
from pydantic import Field, NonNegativeInt, PlainValidator, field_validator, model_validator

from ... import configs
from ...data import InputError, Settings, Synthetic
from ...data.errors import suggest
from ...data.exchange.calendar import Period
from ...data.exchange.rules import Rules, load_rules
from ...data.exchange.spec import MarketSpec, load_spec, spec_of_symbols
from ...data.files import decoded
from ...data.frames import AS_IT_IS, File, Files, Frame, as_file
from ...data.settings import DISTINCT, explained, merge, sensible
from ...data.signals.inputs import InputFile
from ...wording import Language
from ..accounting.terms import AccountConfig
from ..code.plugins import anchored, name_of

Table = dict[str, Any]
SAMPLES = {"arch:sp500": ("arch.data.sp500", "SPX"), "arch:nasdaq": ("arch.data.nasdaq", "COMP")}
"""The real `prices` that are installed with Basisline: the module that has each, and its symbol."""
MAX_HORIZON = 252
"""About a year of sessions."""
Horizon = Annotated[int, Field(ge=1, le=MAX_HORIZON)]
_BACKSLASH = (
    "Between double quotes, a backslash begins an escape. Write a Windows path in single quotes, "
    "as in 'C:\\data\\fund.csv', or with forward slashes."
)


def _members(given: Any) -> str | Frame | tuple[str, ...]:
    is_list = isinstance(given, list | tuple | set | np.ndarray | pd.Index | pd.Series)
    return tuple(map(str, given)) if is_list else as_file(given)


class ReportConfig(Settings):
    """The `[report]` table. By default the first strategy is compared with the last."""

    strategy: str | None = None
    """The strategy that the report leads with. By default it is the first."""
    benchmark: str | None = None
    """The strategy that it is compared with. By default it is the last, or cash if there is no
    other."""
    language: Language = "en"
    """The language of the report: `"en"` for English or `"zh"` for Chinese."""
    names: dict[str, str] = Field(default_factory=dict)
    """The labels that reports show for strategies and models, as `name = "label"`."""

    @property
    def passive(self) -> str | None:
        """The benchmark, or None for cash where there is no other strategy."""
        return None if self.benchmark == self.strategy else self.benchmark


class Config(Settings):
    """A whole experiment: the settings of a TOML file, with dicts for its tables.

    Parameters
    ----------
    spot : str
        The symbol that is forecast.
    forecast_from : date or str
        The first day at whose close forecasts are made.
    horizons : sequence of int, default (1,)
        In sessions.
    models, strategies : dict of dict
        Each one's settings, by name. They are checked against its `kind` when it runs.
    **settings
        The rest of docs/reference/settings.md. A DataFrame may stand wherever a file does.

    Raises
    ------
    InputError
        For a setting that is unknown, missing or wrong.

    Examples
    --------
    >>> Config(spot="SPX", forecast_from="2014-01-01", horizons=[5, 1]).horizons
    (1, 5)
    """

    title: str = "Basisline run"
    """The report's heading."""
    prices: Files | None = None
    """A file of prices, or a list of files, to use in place of a store. `"arch:sp500"` and
    `"arch:nasdaq"` are installed, for 1999 to 2018. A store that is named for the run
    takes its place."""
    spot: str
    """The symbol that is forecast, such as `"000300"` for the CSI 300."""
    product: str | None = None
    """The future on `spot`, such as `"IF"`. It is forecast too."""
    market: str | None = None
    """The market that the data must belong to: `"XSHG"`, `"XNYS"`, another calendar's name or a
    market file. By default it is the data's own."""
    universe: (
        Annotated[str | Frame | tuple[str, ...], PlainValidator(_members), AS_IT_IS] | None
    ) = None
    """The symbols that models rank: a membership file with the columns `symbol, from, to`, or a
    list that never changes."""
    horizons: Annotated[tuple[Horizon, ...], DISTINCT] = Field(default=(1,), min_length=1)
    """How far ahead the models forecast, in sessions, up to 252."""
    forecast_from: dt.date
    """The first forecast origin: a day at whose close forecasts are made."""
    refit: Period = "quarter"
    """How often models are fitted again. A refit is on the first session of the period."""
    window_days: Annotated[NonNegativeInt, sensible(0, 100_000, "It is in sessions")] = 0
    """The length of the training window, in sessions. With 0 it is all the history."""
    seed: NonNegativeInt = 0
    """Fixes the random numbers in training, so that a run repeats exactly."""
    start: dt.date | None = None
    """The first day on which strategies decide and from which forecasts are scored. By default it
    is `forecast_from`. A later day changes no forecast."""
    end: dt.date | None = None
    """The last day of data to use. By default it is the last close."""
    synthetic: Synthetic | None = None
    """A table that replaces the store with a synthetic market."""
    portfolios: dict[str, File] = Field(default_factory=dict)
    """Your own holdings, as `name = "file.csv"`. Each file has a fund's or a book's values by
    date."""
    inputs: dict[str, InputFile] = Field(default_factory=dict)
    """Your own dated series for models to read, as `name = "file.csv"` or a table."""
    announced_dividends: File | None = None
    """A file of the dividends that the spot is to pay, with the columns `known, ex_date, points`.
    Each row counts from the day that it became known."""
    models: dict[str, Table] = Field(default_factory=dict)
    """A table for each model, as `[models.NAME]`. The random walk, `no-change`, is always added."""
    account: AccountConfig = AccountConfig()
    """A table of the terms with the broker."""
    rules: Table = Field(default_factory=dict)
    """A table that changes or extends the market's margins, fees and limits."""
    strategies: dict[str, Table] = Field(default_factory=dict)
    """A table for each strategy, as `[strategies.NAME]`."""
    report: ReportConfig = ReportConfig()
    """A table of what the report compares, and in which language."""
    sweep: dict[str, list[Any]] = Field(default_factory=dict)
    """A table of the values that `basisline sweep` tries, as `dotted.key = [values]`. Other
    commands ignore it."""

    def __init__(self, **settings: Any) -> None:
        with explained(type(self)):
            super().__init__(**settings)

    # Without this mark, pydantic would send `parse` through `__init__` too, and lose its context.
    __init__.__pydantic_base_init__ = True  # pyright: ignore[reportFunctionMemberAccess]

    @field_validator("sweep", mode="before")
    @classmethod
    def _by_dotted_key(cls, grid: Any) -> Any:
        return dotted(grid) if isinstance(grid, Mapping) else grid

    @field_validator("horizons")
    @classmethod
    def _in_order(cls, horizons: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(horizons)))

    @model_validator(mode="after")
    def _dates_in_order(self) -> Self:
        if self.start and self.start < self.forecast_from:
            raise ValueError(
                f"start ({self.start}) is before forecast_from ({self.forecast_from}). "
                "To begin earlier, set forecast_from"
            )
        if self.end and self.end <= (self.start or self.forecast_from):
            raise ValueError(f"end ({self.end}) must be after {self.start or self.forecast_from}")
        return self

    @property
    def spec(self) -> MarketSpec:
        """Until `market` is known, the bundled one that has the spot or the product."""
        if self.market:
            return load_spec(self.market)
        return spec_of_symbols([self.spot, self.product or ""]) or load_spec()

    def trading_rules(self, stored: bool = True) -> Rules:
        """Its market's, with its `[rules]` over them."""
        rules = load_rules(self.rules, stored, self.spec)
        return rules.model_copy(update={"portfolios": tuple(self.portfolios)})

    @property
    def members(self) -> str | pd.DataFrame | tuple[str, ...]:
        """`universe`, as `read_members` takes it."""
        given = self.universe or ()
        return pd.DataFrame(given.rows) if isinstance(given, Frame) else given

    @property
    def has_universe(self) -> bool:
        return self.universe is not None or bool(self.synthetic and self.synthetic.members)

    def to_toml(self, defaults: bool = True) -> str:
        """Return the config as TOML. A class is written as its name, and other objects as a repr.

        Parameters
        ----------
        defaults : bool, default True
            Whether to include the settings that have their default values.
        """
        tables = self.model_dump(exclude_none=True, exclude_unset=not defaults)
        return tomli_w.dumps(_in_toml_types(tables), multiline_strings=True)


def bundled_configs() -> list[str]:
    names = (entry.name for entry in files(configs).iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def bundled_text(name: str) -> str:
    """A bundled config, with its comments."""
    if name not in bundled_configs():
        raise InputError(
            f"'{name}' is neither a file nor a bundled config. {suggest(name, bundled_configs())}"
        )
    return files(configs).joinpath(f"{name}.toml").read_text("utf-8")


def read_config(source: str | Path, changes: Mapping[str, Any] | None = None) -> Config:
    """A TOML file or a bundled config's name, with `changes` by dotted key."""
    path = Path(source)
    text = decoded(path, path.read_bytes()) if path.is_file() else bundled_text(str(source))
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}.{_hint(text, error)}") from None
    anchored_tables = _anchor(tables, path.parent, dotted(with_changes(tables, changes or {})))
    return Config.parse(with_typed_changes(anchored_tables, changes or {}))


def with_typed_changes(tables: Table, changes: Mapping[str, Any]) -> Table:
    """A path in `changes` starts from the working folder."""
    kinds = dotted(with_changes(tables, changes))
    return merge(tables, _anchor(with_changes({}, changes), Path.cwd(), kinds))


def with_changes(tables: Table, changes: Mapping[str, Any]) -> Table:
    """`changes` are by dotted key."""
    for key, value in changes.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        tables = merge(tables, value)
    return tables


def dotted(tables: Mapping[str, Any], prefix: str = "") -> Table:
    """Each value in nested tables, by dotted key."""
    values = {}
    for name, value in tables.items():
        key = f"{prefix}{name}"
        values |= dotted(value, f"{key}.") if isinstance(value, Mapping) else {key: value}
    return values


def parse_changes(assignments: Iterable[str]) -> dict[str, Any]:
    """`dotted.key=value` pairs. A value is TOML, or else plain text."""
    changes = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise InputError(f"Write each change as dotted.key=value, not '{assignment}'.")
        try:
            changes[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            changes[key] = text
    return changes


def _in_toml_types(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(k): _in_toml_types(item) for k, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_in_toml_types(item) for item in value]
    if isinstance(value, np.generic):
        return _in_toml_types(value.item())
    if isinstance(value, type):
        return name_of(value)
    return value if isinstance(value, str | int | float | dt.date | dt.time) else repr(value)


def _hint(text: str, error: tomllib.TOMLDecodeError) -> str:
    """The likely cause, where the parser's words would not tell a user."""
    place = re.search(r"at line (\d+), column (\d+)", str(error))
    if not place:
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    before, at = line[: int(place[2]) - 1], line[int(place[2]) - 1 :]
    hint = ""
    if "\\" in before and '"' in before:
        hint = _BACKSLASH
    elif re.match("[\u2018-\u201d\u3000-\u3011\uff01-\uff5e]", at):
        hint = f"'{at[0]}' is a full-width character. Type it with an English keyboard."
    elif not at[:1].isascii() and "=" not in before.rpartition("{")[2].rpartition(",")[2]:
        hint = 'A name in Chinese needs quotes, as in [strategies."对冲"] or "基金" = "fund.csv".'
    elif re.match(r"[^=]*=\s*([^\W\d]|0\d)", line):
        hint = 'Text and codes need quotes, as in spot = "000300". Booleans are true and false.'
    elif re.match(r"[^=]*=\s*\d{4}[-/.]\d\d?[-/.]\d", line):
        hint = "Write a date with dashes and two-digit months and days, such as 2023-11-01."
    return f"\n    {line.strip()}\n{hint}".rstrip()


def _anchor(tables: Table, folder: Path, kinds: Table) -> Table:
    """Makes the built-in settings' paths absolute, so that a config's copy in a run folder works.

    `kinds` has the models' by dotted key. A user's class is given its settings as typed.
    """

    def is_a(kind: str, model: str) -> bool:
        return kinds.get(f"models.{model}.kind", model) == kind

    def absolute(path: str) -> str:
        return str((folder / _as_typed(path)).resolve())

    def anchor(value: Any, key: tuple[str, ...]) -> Any:
        match value, key:
            case dict(), _:
                return {name: anchor(item, (*key, name)) for name, item in value.items()}
            case list(), ("universe",):
                return value
            case str(), ("prices",) if value in SAMPLES:
                return value
            case str(), ("universe" | "prices",):
                return absolute(value)
            case list(), _:
                return [anchor(item, key) for item in value]
            case str(), ("sweep", first, *rest):
                return anchor(value, (*first.split("."), *rest))
            case str(), ("models" | "strategies", _, "kind") | ("strategies", _, "sizer", "kind"):
                return anchored(_as_typed(value), folder)
            case str(), ("strategies", _, "sizer"):
                return anchor({"kind": value}, key)
            case str(), ("strategies", _, "analyzers" | "observers"):
                return anchored(_as_typed(value), folder)
            case str(), ("inputs", _):
                return anchor({"path": value}, key)
            case str(), ("portfolios", _) | ("inputs", _, "path") | ("announced_dividends",):
                return absolute(value)
            case str(), ("market",) if value.lower().endswith(".toml"):
                return absolute(value)
            case str(), ("models", name, "path") if is_a("file", name):
                return absolute(value)
            case str(), ("models", name, "model") if is_a("chronos", name):
                return absolute(value) if (folder / _as_typed(value)).is_dir() else value
        return value

    return anchor(tables, ())


def _as_typed(path: str) -> str:
    """TOML reads "data\\nav.csv" without complaint, as two lines."""
    if min(path, default=" ") < " ":
        raise InputError(f"The path {path!r} has a control character. {_BACKSLASH}")
    return path
