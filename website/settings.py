"""The tables of settings, from the fields of their pydantic classes."""

import datetime as dt
import inspect
import json
import math
from collections import defaultdict
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from basisline.data import Settings
from basisline.engine.setup.experiment import STRATEGIES
from basisline.models import MODELS, Forecaster
from basisline.models.ranking.catalogue import NETWORKS, RANKERS
from basisline.strategies import Hedge
from basisline.strategies.hedging.ratios import RATIOS

from .attributes import attribute_docs
from .markdown import choices, table

KINDS = {"models": MODELS, "rankers": RANKERS, "networks": NETWORKS, "strategies": STRATEGIES}
HEADINGS = "Setting", "Default", "Meaning"


def settings_table(name: str) -> str:
    """Of the class `basisline.NAME`, such as `engine:Config`."""
    return table(HEADINGS, rows(resolve_name(f"basisline.{name}")))


def kinds_by_table(kinds: Mapping[str, type[Settings]]) -> dict[str, list[str]]:
    """Kinds that take the same settings share a table. What all models take is left out."""
    groups = {}
    for kind, cls in kinds.items():
        classes = RATIOS.values() if cls is Hedge else [cls]
        own = dict.fromkeys(row for c in classes for row in rows(c) if row not in rows(Forecaster))
        groups.setdefault(table(HEADINGS, own), []).append(kind)
    return groups


def rows(cls: type[Settings]) -> list[tuple[str, str, str]]:
    """Each setting's name, default and meaning, the required first, the inherited last."""
    docs = defaultdict(str, attribute_docs(cls))
    declared = (name for base in cls.__mro__ for name in inspect.get_annotations(base))
    fields = {name: cls.model_fields[name] for name in declared if name in cls.model_fields}
    found = [
        (f"`{name}`", _default(field, docs[name]), _meaning(field, docs[name]))
        for name, field in fields.items()
        if not field.exclude
    ]
    return sorted(found, key=lambda row: row[1] != "required")


def _default(field: FieldInfo, doc: str) -> str:
    value = None
    if not field.is_required():
        value = field.get_default(call_default_factory=True, validated_data={})
    if isinstance(value, dict) and dt.date.min in value:
        value = value[dt.date.min]
    is_no_limit = isinstance(value, float) and not math.isfinite(value)
    if is_no_limit or isinstance(value, Settings) or value in (None, "", (), {}):
        return "automatic" if "By default" in doc else "required" if field.is_required() else "none"
    return f"`{_in_toml(value)}`"


def _in_toml(value: Any) -> str:
    if isinstance(value, dt.date):
        return str(value)
    return f"{value:_}" if type(value) is int and value >= 10_000 else json.dumps(value)


def _meaning(field: FieldInfo, doc: str) -> str:
    """The docstring, with what the type says besides."""
    types = field.annotation, *get_args(field.annotation)
    if get_origin(field.annotation) is dict and dt.date in types[1:2]:
        return f"{doc} It may be dated."
    values = [_in_toml(v) for one in types if get_origin(one) is Literal for v in get_args(one)]
    return (
        doc
        if all(value in doc for value in values)
        else f"{doc} It takes {choices(sorted(values))}."
    )
