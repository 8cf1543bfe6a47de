"""Small steps on text that every reader and message takes."""

import re
import unicodedata

_EXAMPLES = 6


def normalize_text(text: str) -> str:
    """In lower case, with full-width characters and odd spaces made ordinary."""
    return unicodedata.normalize("NFKC", text).strip().lower()


def ungrouped(text: str) -> str:
    """`510050` for `510,050`, as a spreadsheet may show a code or a date."""
    grouped = re.fullmatch(r"\d{1,3}([,. ])\d{3}(?:\1\d{3})*", text)
    return text.replace(grouped[1], "") if grouped else text


def some(items: list) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(items) - _EXAMPLES:,} more" if len(items) > _EXAMPLES else ""
    return ", ".join(map(str, items[:_EXAMPLES])) + more
