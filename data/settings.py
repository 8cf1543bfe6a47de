"""The base of all typed settings, and plain-word messages when they are wrong."""

from collections.abc import Mapping
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from .errors import InputError, suggest


class Settings(BaseModel):
    """Frozen settings that refuse unknown names."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], section: str = "") -> Self:
        """Validate `values`, which stand under the dotted key `section` of a config."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = [_explain(cls, fault, section) for fault in error.errors()]
            raise InputError("\n".join(faults)) from None


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged


def _explain(model: type[BaseModel], fault: ErrorDetails, section: str) -> str:
    path = [str(part) for part in fault["loc"]]
    key = ".".join(filter(None, [section, *path]))
    if fault["type"] == "extra_forbidden":
        return f"Unknown setting '{key}'. {suggest(path[-1], _names_at(model, path[:-1]))}"
    if fault["type"] == "missing":
        return f"The setting '{key}' is missing. Add it to the config."
    if fault["type"] == "value_error":
        cause = fault["msg"].removeprefix("Value error, ").rstrip(".?")
        return f"Bad setting in '{key or 'the config'}': {cause}."
    return f"Bad setting '{key}' = {fault['input']!r}. {fault['msg']}."


def _names_at(model: type[BaseModel], path: list[str]) -> list[str]:
    for part in path:
        if field := model.model_fields.get(part):
            kinds = (field.annotation, *get_args(field.annotation))
            nested = [k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)]
            model = nested[0] if nested else model
    return [name for name, field in model.model_fields.items() if not field.exclude]
