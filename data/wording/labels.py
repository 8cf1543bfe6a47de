"""What a language calls the titles, strategies and models that Basisline itself has named."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path


@cache
def labels(language: str) -> Mapping[str, str]:
    """In English, a name is shown as configs spell it."""
    path = Path(__file__).with_name(f"labels.{language}.toml")
    return {} if language == "en" else tomllib.loads(path.read_text("utf-8"))


def label(name: str, language: str) -> str:
    return labels(language).get(name, name)
