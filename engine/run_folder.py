"""A run's results, in memory and as a folder."""

import datetime as dt
import hashlib
import html
import io
import json
import math
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import pandas as pd
from pydantic import Field, PlainSerializer, PlainValidator

from ..data import InputError, Settings
from ..data.exchange.spec import load_spec
from ..data.files import write_together
from ..strategies import StrategyConfig
from ..wording import Message
from .accounting.records import frame_of
from .backtests.controls import ControlDay
from .backtests.next_orders import order_table
from .forecasting.loss_table import loss_table
from .forecasting.score_table import no_scores
from .member_table import no_members
from .next_session import Signals
from .setup.config import Config
from .setup.experiment import builtin_plans

# The engine's one use of `reports`, which a method loads only when it is called.
if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..reports import Report

FORMAT_VERSION = 2
ROLL = Message("events.roll")
_MANIFEST, _CONFIG = "manifest.json", "config.toml"
_REPORT_FILES = ("report.html", "metrics.json")
_MESSAGES = {"notes": "note_messages", "warnings": "warning_messages"}
# The figures that an older folder lacks.
_ADDED = {"equity": ("share_cash", "futures_cash"), "exposure": ("cash_needed", "cash_overrun")}

Messages = Annotated[
    Sequence[Message | str],
    PlainValidator(lambda texts: tuple(map(Message.given, texts))),
    PlainSerializer(lambda texts: [Message.given(text).to_json() for text in texts]),
]


class Noted:
    """A result whose messages a report words in any language."""

    note_messages: Messages
    warning_messages: Messages

    @property
    def notes(self) -> list[str]:
        """All that was dropped, stale or fell back, in English."""
        return [*map(str, self.note_messages)]

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before the figures, such as that the run ends early."""
        return [*map(str, self.warning_messages)]


class Manifest(Settings, Noted):
    """A run's record of its data, its code and anything that needs your attention.

    `notes` and `warnings` are lists of English sentences.

    Examples
    --------
    >>> result.manifest.refit_dates, result.manifest.sessions_a_year
    (['2023-10-09'], 243)
    """

    format_version: int = FORMAT_VERSION
    synthetic: bool
    data_hashes: dict[str, str]
    versions: dict[str, str]
    refit_dates: list[str]
    """The days on which the models were fitted."""
    sessions_a_year: int = Field(default_factory=lambda: load_spec().sessions_a_year)
    """The number that annual figures use, from the market's calendar."""
    late_values: dict[str, dict[str, int]] = Field(default_factory=dict)
    """By portfolio, the days whose value is an earlier session's, with its age."""
    note_messages: Messages = Field(alias="notes")
    warning_messages: Messages = Field(default=(), alias="warnings")
    analyses: dict[str, dict[str, Any]]
    """By strategy, what backtrader's analyzers found."""
    subjects: tuple[str, ...] = ()
    """The symbols and products that were forecast. An older run folder has none."""
    next_session: dt.date | None = None
    """The day that `next_orders` are for. None if the run does not have them."""


@dataclass(frozen=True, repr=False)
class Run:
    """The result of `run`. Each DataFrame is the Parquet file of the same name in a run folder.

    docs/reference/run-folder.md lists their columns. Amounts are in the market's currency.

    Examples
    --------
    >>> result.save("runs/hedge")
    >>> again = Run.load("runs/hedge")
    >>> again.summary().index.tolist(), str(again.signals().session)
    (['hedge', 'hold'], '2024-01-02')
    """

    config: Config
    """The config that was run, with its defaults filled in."""
    manifest: Manifest
    """The run's notes, warnings, refit dates and library versions."""
    forecasts: pd.DataFrame
    """A row for each model, subject, origin and horizon, with its intervals and its outcome."""
    details: pd.DataFrame
    """Each model's internal values by origin, such as its shrinkage weights."""
    risk_free: pd.DataFrame
    """The risk-free return since the previous session, as a fraction."""
    fills: pd.DataFrame
    """Every trade, with its signed quantity, price, fee and reason."""
    events: pd.DataFrame
    """Rejected orders, margin calls, data gaps and the like."""
    equity: pd.DataFrame
    """Each strategy's equity, cash and margin after each close."""
    profit: pd.DataFrame
    """Each day's change in equity, by cause."""
    exposure: pd.DataFrame
    """The value of the holdings and of the futures each night, and the cash at risk."""
    positions: pd.DataFrame
    """Each night's positions, in signed lots or units."""
    controls: pd.DataFrame
    """The daily equity of each strategy's controls: the same rule without the model."""
    scores: pd.DataFrame = field(default_factory=no_scores)
    """With a universe, each model's score for each member and day."""
    members: pd.DataFrame = field(default_factory=no_members)
    """With a universe, each member's daily price and exposures."""
    losses: pd.DataFrame = field(default_factory=loss_table)
    """Each refit's training and validation loss, by step."""
    next_orders: pd.DataFrame = field(default_factory=lambda: order_table({}))
    """The orders for the session after the last close."""

    @property
    def subjects(self) -> tuple[str, ...]:
        """The symbols and products that are forecast and have baselines. The spot is first."""
        return self.manifest.subjects or tuple(
            filter(None, [self.config.spot, self.config.product])
        )

    @property
    def plans(self) -> dict[str, StrategyConfig]:
        """Each built-in strategy's settings. A user's class is left out, since it may be gone."""
        return builtin_plans(self.config)

    def summary(self) -> pd.DataFrame:
        """Each strategy's key figures, as fractions. With no strategy, the forecast errors."""
        return self._report.summary().copy()

    def plot(self) -> "Figure":
        """A matplotlib figure of the return against the benchmark, the drawdown and a forecast."""
        return self._report.plot()

    def plot_losses(self, model: str | None = None) -> "Figure":
        """A matplotlib figure of `losses`: each refit's training and validation loss, by step.

        Parameters
        ----------
        model : str, optional
            A name under `[models]`. By default, each that trains a network.
        """
        from ..reports.rendering.loss_plot import plot_losses

        return plot_losses(self.losses, model)

    def signals(self) -> Signals:
        """The forecasts, target positions and orders for the session after the last close."""
        if not (session := self.manifest.next_session):
            raise InputError(
                "This run has no orders for its next session, since it comes from a paper account "
                "or an earlier version. Run its config again."
            )
        tables = self.forecasts, self.scores, self.positions, self.next_orders
        return Signals.of(self.config, session, *tables)

    def tearsheet(self, out: str | Path | None = None, **options: Any) -> "Report[Any]":
        """The full report, which a notebook shows inline.

        Parameters
        ----------
        out : str or Path, optional
            A folder for `report.html` and `metrics.json`.
        **options
            Those of `basisline.tearsheet`, such as `language="zh"` or `audience="investor"`.
        """
        from ..reports import tearsheet

        return tearsheet(self, out, **options) if options else self._report.save(out)

    def __repr__(self) -> str:
        config, days = self.config, self.forecasts["origin"]
        span = f", {days.min():%Y-%m-%d} to {days.max():%Y-%m-%d}" if len(days) else ""
        names = f"models={[*config.models]}, strategies={[*config.strategies]}"
        return f"<Run {config.title!r}: {', '.join(self.subjects)}{span}, {names}>"

    def _repr_html_(self) -> str:
        warnings = "".join(f"<li>{html.escape(text)}</li>" for text in self._report.page.warnings)
        table = self.summary().to_html(float_format="{:,.4g}".format, na_rep="")
        return f"<p><b>{html.escape(self.config.title)}</b></p>{table}<ul>{warnings}</ul>"

    @cached_property
    def _report(self) -> "Report[Any]":
        from ..reports import tearsheet

        return tearsheet(self)

    def save(self, folder: str | Path) -> None:
        """Write the run folder.

        Parameters
        ----------
        folder : str or Path
            An earlier run there is replaced, and any other file is left alone.
        """
        folder = Path(folder)
        check_run_folder(folder)
        tables = {
            f"{name}.parquet": getattr(self, name).to_parquet(index=False) for name in RUN_TABLES
        }
        config = self.config.to_toml().encode()
        # The manifest goes first, with the tables' hashes, so a half-written folder never opens.
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in tables.items()}
        english = {key: getattr(self.manifest, key) for key in _MESSAGES}
        manifest = {**self.manifest.model_dump(mode="json"), **english, "files": hashes}
        files = {_MANIFEST: json.dumps(manifest, indent=2).encode(), _CONFIG: config, **tables}
        write_together({folder / name: content for name, content in files.items()})
        for name in _REPORT_FILES:
            (folder / name).unlink(missing_ok=True)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Read a run folder. It needs neither the data nor your own classes.

        Parameters
        ----------
        folder : str or Path
            What `save` or `basisline run` wrote, in this release or an earlier one.
        """
        folder = Path(folder)
        manifest = _read_manifest(folder)
        if manifest is None:
            raise InputError(
                f"'{folder}' is not a run folder. Make one with `run(CONFIG, out=FOLDER)`."
            )
        if manifest["format_version"] not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"'{folder}' has format {manifest['format_version']}, and this Basisline reads "
                f"formats up to {FORMAT_VERSION}. Upgrade Basisline."
            )
        hashes = manifest.pop("files")
        # An older folder lacks these.
        tables = {
            "controls": frame_of(ControlDay, {}),
            "scores": no_scores(),
            "members": no_members(),
        }
        tables |= {"losses": loss_table(), "next_orders": order_table({})}
        for name in RUN_TABLES:
            path = folder / f"{name}.parquet"
            if name in tables and path.name not in hashes:
                continue
            content = path.read_bytes() if path.is_file() else b""
            if hashlib.sha256(content).hexdigest() != hashes.get(path.name):
                raise InputError(f"'{path}' is missing, changed or half written. Run it again.")
            table = _with_messages(pd.read_parquet(io.BytesIO(content)))
            added = [column for column in _ADDED.get(name, ()) if column not in table]
            tables[name] = table.assign(**dict.fromkeys(added, math.nan))
        for key, stored in _MESSAGES.items():
            if stored in manifest:
                manifest[key] = map(Message.from_json, manifest.pop(stored))
        try:
            config = Config.parse(tomllib.loads((folder / _CONFIG).read_text("utf-8")), stored=True)
        except ValueError as error:
            raise InputError(f"'{folder / _CONFIG}' cannot be read: {error}") from None
        return cls(config, Manifest.parse(manifest), **tables)


RUN_TABLES = [one.name for one in fields(Run) if one.type is pd.DataFrame]


def check_run_folder(folder: Path) -> None:
    """Refuses a place where a run would overwrite something that is not a run."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"'{folder}' is a file. Name a folder with `out=`.")
    names = (_MANIFEST, _CONFIG, *_REPORT_FILES, *(f"{name}.parquet" for name in RUN_TABLES))
    taken = [name for name in names if (folder / name).exists()]
    if taken and _read_manifest(folder) is None:
        raise InputError(
            f"'{folder}' is not a run folder, and a run would overwrite its {taken[0]}. "
            "Name another folder with `out=`."
        )


def _with_messages(table: pd.DataFrame) -> pd.DataFrame:
    """An older folder's fills and events have only their English."""
    if "reason" not in table or "message" in table:
        return table
    stored = {text: Message.given(text).to_json() for text in table["reason"].unique()}
    stored["roll"] = ROLL.to_json()
    return table.assign(message=table["reason"].map(stored).astype("str"))


def _read_manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    is_cacheable = isinstance(manifest, dict) and {"format_version", "files"} <= manifest.keys()
    return manifest if is_cacheable else None
