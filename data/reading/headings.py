"""The columns that a line of headings names, in a price file or in a broker's statement."""

from collections.abc import Callable, Mapping, Sequence

Ranking = Callable[[str], tuple[str, int] | None]
"""Gives a heading's field, and its rank among that field's headings, where 0 is the best."""


def ranking_of(headings: Mapping[str, Sequence[str]], stem: Callable[[str], str]) -> Ranking:
    """`headings` has each field's, the best first. Two with the same `stem` are the same."""
    ranks = {
        stem(heading): (field, rank)
        for field, spellings in headings.items()
        for rank, heading in enumerate(spellings)
    }
    return lambda heading: ranks.get(stem(heading))


def columns_under(headings: Mapping[int, str], ranking: Ranking) -> dict[str, list[int]]:
    """For each field, the columns that bear its best heading."""
    known = [(*ranked, at) for at, text in headings.items() if (ranked := ranking(text))]
    best = {field: rank for field, rank, _ in sorted(known, reverse=True)}
    columns: dict[str, list[int]] = {}
    for field, rank, at in known:
        if rank == best[field]:
            columns.setdefault(field, []).append(at)
    return columns
