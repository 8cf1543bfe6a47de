"""A language's catalogue: the TOML files in its folder, merged.

The template for the code `events.lapsed` is the key `lapsed` in the section `[events]`. A section
may be spread over several files, whose names mean nothing to the code.
"""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, get_args

Language = Literal["en", "zh"]
LANGUAGES: tuple[str, ...] = get_args(Language)

# The placeholders, and the columns of a table, that hold the name of a strategy, model or series.
NAME_FIELDS = ("lead", "benchmark", "strategy", "against", "model", "subject", "run", "holding")
_SPACED_NAME = re.compile(rf" ?\{{({'|'.join(NAME_FIELDS)})\}} ?")


@cache
def catalogue(language: str) -> dict[str, dict[str, str]]:
    """The templates of a language, by section and key."""
    sections: dict[str, dict[str, str]] = {}
    for path in sorted(Path(__file__).with_name(language).glob("*.toml")):
        for name, templates in tomllib.loads(path.read_text("utf-8")).items():
            sections.setdefault(name, {}).update(templates)
    return sections


def fill(code: str, language: str, values: Mapping[str, Any]) -> str:
    """The template for `code`, with `values` in its `str.format` placeholders.

    Chinese sets a Latin name off with spaces, and a Chinese one with quotation marks.
    """

    def set_off(field: re.Match[str]) -> str:
        is_quoted = " " in field[0] and not str(values[field[1]]).isascii()
        return f"“{field[0].strip()}”" if is_quoted else field[0]

    section, _, key = code.partition(".")
    template = catalogue(language)[section][key]
    if language == "zh":
        template = _SPACED_NAME.sub(set_off, template)
    return template.format(**values)


def label(name: str, language: str) -> str:
    """What a language calls a bundled title, strategy or model. Any other name is unchanged."""
    return catalogue(language)["labels"].get(name, name)
