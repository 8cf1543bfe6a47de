"""The errors that mean "the input is wrong, and here is what to do"."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad data, settings or usage. The message names the cause and the remedy.

    It is a `ValueError`.

    Examples
    --------
    >>> try:
    ...     load_config("if-hedge", {"refit": "week"})
    ... except InputError as error:
    ...     print("refit" in str(error))
    True
    """


class ImpossibleDataError(InputError):
    """The `InputError` for data that cannot be true, such as a close outside the day's range.

    Examples
    --------
    >>> tables["spot"].loc[tables["spot"]["date"] == "2023-11-14", "close"] *= 10
    >>> try:
    ...     run(config, build_market(tables), jobs=1)
    ... except ImpossibleDataError as error:
    ...     print("2023-11-14" in str(error))
    True
    """


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else all of them."""
    known = sorted(choices)
    if near := get_close_matches(word, known, n=1):
        return f"Did you mean '{near[0]}'?"
    return f"Choose from: {', '.join(known)}." if known else "There are none to choose from."
