"""The base of all typed settings, and plain-word messages when they are wrong."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_core import ErrorDetails

from .errors import InputError, suggest

_STORED = "stored"
_NOT_A_NUMBER = "it takes a number, not true or false"
_OUT_OF_RANGE = ("value_error", "greater_than", "greater_than_equal")


class Settings(BaseModel):
    """Frozen settings that refuse unknown names."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], section: str = "", stored: bool = False) -> Self:
        """Validate `values`, which stand under the dotted key `section` of a config.

        Those `stored` in a run folder or an account need only be usable, and not also sensible:
        an earlier version may have let through what this one refuses.
        """
        with explained(cls, section):
            return cls.model_validate(values, context=_STORED if stored else None)

    @classmethod
    def setting_names(cls) -> list[str]:
        """Those that a user may write."""
        return [name for name, field in cls.model_fields.items() if not field.exclude]

    def unread_settings(self) -> dict[str, str]:
        """Those that have no effect as the others stand, each with the reason."""
        return {}

    @field_validator("*", mode="wrap")
    @classmethod
    def _as_meant(cls, typed: Any, convert: Callable[[Any], Any], info: ValidationInfo) -> Any:
        """pydantic takes `true` for 1, and a number in place of a date for seconds since 1970."""
        try:
            value = convert(typed)
        except ValidationError as error:
            if (fault := error.errors()[0])["type"].startswith("date_"):
                raise ValueError(
                    f"{fault['input']} is not a date. Write one with dashes, such as 2023-11-01"
                ) from None
            if isinstance(typed, bool) and fault["type"] in _OUT_OF_RANGE:
                raise ValueError(_NOT_A_NUMBER) from None
            raise
        if not is_stored(info) and _took_boolean(typed, value):
            raise ValueError(_NOT_A_NUMBER)
        return value


@contextmanager
def explained(model: type[Settings], section: str = "") -> Iterator[None]:
    """Turns pydantic's error into one that names each setting, and what is wrong with it."""
    try:
        yield
    except ValidationError as error:
        faults = [_explain(model, fault, section) for fault in error.errors()]
        raise InputError("\n".join(faults)) from None


def is_stored(info: ValidationInfo) -> bool:
    return info.context == _STORED


def sensible(low: float, high: float, unit: str = "") -> AfterValidator:
    """Marks a number's range. It goes beyond real use, and catches a slip such as a wrong unit."""

    def check(value: float, info: ValidationInfo) -> float:
        if not (is_stored(info) or low <= value <= high):
            raise ValueError(f"{value:,g} is not between {low:,} and {high:,}. {unit}".strip())
        return value

    return AfterValidator(check)


def _distinct(values: Sequence[Any], info: ValidationInfo) -> Sequence[Any]:
    if not is_stored(info) and len(set(values)) < len(values):
        twice = next(value for value in values if values.count(value) > 1)
        raise ValueError(f"it has {twice!r} twice. Keep one")
    return values


DISTINCT = AfterValidator(_distinct)
"""Marks a list in which nothing may repeat."""
A_SHARE = "It is a share, so 3% is 0.03"
A_PERCENTAGE = "It is in percent"


def _took_boolean(typed: Any, value: Any) -> bool:
    if isinstance(typed, Mapping) and isinstance(value, Mapping):
        typed, value = [*typed.values()], [*value.values()]
    if isinstance(typed, list | tuple) and isinstance(value, list | tuple):
        return any(map(_took_boolean, typed, value))
    return isinstance(typed, bool) and not isinstance(value, bool)


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged


def _explain(model: type[Settings], fault: ErrorDetails, section: str) -> str:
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


def _names_at(model: type[Settings], path: list[str]) -> list[str]:
    for part in path:
        if field := model.model_fields.get(part):
            kinds = (field.annotation, *get_args(field.annotation))
            nested = [k for k in kinds if isinstance(k, type) and issubclass(k, Settings)]
            model = nested[0] if nested else model
    return model.setting_names()
