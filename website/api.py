"""The Python API, from the NumPy-style docstrings of what the packages export."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import docstring_parser
from docstring_parser import Docstring, DocstringStyle

from .attributes import attribute_docs
from .markdown import table

PACKAGES = ["basisline"]
PACKAGES += [f"basisline.{name}" for name in ("data", "engine", "models", "reports")]
# What the packages export for each other. The page of settings has the classes that are settings.
INTERNAL = """
    Downloader Settings AccountConfig bundled_configs bundled_text dotted parse_changes
    without_strategies BandSettings Chronos Column ForecastFile Learner Regressor ShortHistoryError
    Stacker Stage check_report_folder
    Calendar.caveat Calendar.market Config.members Config.spec Config.trading_rules
    Market.closed_day_rows Market.digest Market.ended_early Market.file_warnings Market.lazy
    Market.only Market.opening Market.with_output Market.withheld Message.given Message.joined
    Report.downloads Report.run Report.table Signals.of Source.stored StandingOrders.rows
    Store.calendar_settings Store.exists Store.holds Store.lock Store.write
    Target.known Target.of Target.prices_of Target.underlying
""".split()  # noqa: SIM905
_SHOWN_IN_SUBCLASSES = "Estimator", "Stage"


@dataclass(frozen=True)
class Entry:
    """A class, a function, a method or a property."""

    name: str
    value: Any

    @cached_property
    def doc(self) -> Docstring:
        return docstring_parser.parse(self.value.__doc__ or "", DocstringStyle.NUMPYDOC)

    @property
    def description(self) -> str:
        return (self.doc.description or "").strip()

    @property
    def summary(self) -> str:
        return " ".join(self.description.split("\n\n")[0].split())

    @property
    def arguments(self) -> list[inspect.Parameter]:
        """None for a class whose fields are its arguments: its attributes describe them."""
        function = self.value
        if inspect.isclass(function):
            function = function.__init__
        if not _is_ours(function) or function.__code__.co_filename.startswith("<"):
            return []
        given = inspect.signature(function).parameters.values()
        return [
            one.replace(annotation=one.empty) for one in given if one.name not in ("self", "cls")
        ]

    @property
    def call(self) -> str:
        if not (self.arguments or inspect.isfunction(self.value)):
            return ""
        written = str(inspect.Signature(self.arguments))
        return self.name + re.sub(r"<\w+ ([\w.]+)[^>]*>|\w*Path\(('.*?')\)", r"\1\2", written)

    @property
    def parameters(self) -> str:
        rows = [
            (f"`{one.arg_name}`", one.type_name or "", one.description or "")
            for one in self.doc.params
        ]
        return table(("Parameter", "Type", "Meaning"), rows)

    @property
    def attributes(self) -> str:
        """The fields and properties that have a docstring. A config's have their own page."""
        docs = attribute_docs(self.value) if inspect.isclass(self.value) else {}
        docs = {} if self.name == "Config" else docs
        docs |= {one.name: one.description for one in self._members(property, cached_property)}
        rows = [(f"`{name}`", text) for name, text in docs.items() if self._shows(name)]
        return table(("Attribute", "Meaning"), rows)

    @property
    def methods(self) -> list["Entry"]:
        """Those that have a docstring."""
        members = self._members(type(_is_ours), classmethod, staticmethod)
        return [Entry(f"{self.name}.{one.name}", inspect.unwrap(one.value)) for one in members]

    @property
    def example(self) -> str:
        return inspect.cleandoc(self.value.__doc__ or "").partition("Examples\n--------\n")[2]

    def _members(self, *kinds: type) -> Iterator["Entry"]:
        bases = getattr(self.value, "__mro__", ())
        owners = [k for k in bases if k is self.value or k.__name__ in _SHOWN_IN_SUBCLASSES]
        for name, value in (item for owner in owners for item in vars(owner).items()):
            if isinstance(value, kinds) and value.__doc__ and self._shows(name):
                yield Entry(name, value)

    def _shows(self, member: str) -> bool:
        return not member.startswith(("_", "model_")) and f"{self.name}.{member}" not in INTERNAL


def exports() -> dict[str, list[Entry]]:
    """By package. A name that several export stands under the first."""
    found, seen = {}, {*INTERNAL}
    for package in PACKAGES:
        module = import_module(package)
        values = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
        found[package] = [
            Entry(name, value)
            for name, value in values.items()
            if _is_ours(value) and name not in seen
        ]
        seen |= {*values}
    return found


def _is_ours(value: Any) -> bool:
    is_defined = inspect.isclass(value) or inspect.isfunction(value)
    return is_defined and value.__module__.startswith("basisline")
