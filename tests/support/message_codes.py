"""Finding a message in finished text by its code and values, however it is worded."""

import re
from string import Formatter

from basisline.wording import Message, catalogue


def worded(code, **values):
    return str(Message.of(code, **values))


def pattern(code, **values):
    """A regular expression for the English message. A value that is not given may be anything."""
    section, _, key = code.partition(".")
    parts = [*Formatter().parse(catalogue("en")[section][key])]
    assert values.keys() <= {field for _, field, _, _ in parts}
    return "".join(
        re.escape(text)
        + (re.escape(format(values[field], style)) if field in values else ".*?" * bool(field))
        for text, field, style, _ in parts
    )


def says(texts, code, **values):
    """Whether a text, or one of a list of them, holds the message."""
    texts = [texts] if isinstance(texts, str | Message) else texts
    # A leading wildcard changes no search's result, and makes one of a whole page take minutes.
    wanted = pattern(code, **values).removeprefix(".*?")
    return any(re.search(wanted, str(text)) for text in texts)
