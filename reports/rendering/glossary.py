"""Finds the terms in a page's text that have a definition."""

import re
from collections.abc import Iterator

from ...wording import catalogue


class Glossary:
    """The `[glossary]` of a language, whose entries read `term|other spelling: definition`."""

    def __init__(self, language: str) -> None:
        self._definitions = {}
        for entry in catalogue(language)["glossary"].values():
            terms, definition = re.split(": |\N{FULLWIDTH COLON}", entry, maxsplit=1)
            self._definitions |= dict.fromkeys(terms.lower().split("|"), definition)
        terms = "|".join(map(re.escape, sorted(self._definitions, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![\w'-])({terms})(?![\w-])", re.IGNORECASE | re.ASCII)

    def split(self, text: str) -> Iterator[tuple[str, str]]:
        """The pieces of `text` in order: each term with its definition, and the rest with ""."""
        for at, piece in enumerate(self._pattern.split(text)):
            yield piece, self._definitions[piece.lower()] if at % 2 else ""
