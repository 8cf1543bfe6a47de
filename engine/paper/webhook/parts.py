"""A long text as several messages, each within a bot's size."""

from collections.abc import Iterable, Iterator

from .bots import Bot

_COUNTER_BYTES = len(" (9999/9999)\n")


def split(heading: str, blocks: Iterable[str], bot: Bot) -> list[str]:
    """Each part begins with `heading`, as it is, and has its number if there are several.

    A block stays whole if it fits in a part, or else each of its lines does. Nothing is left out.
    """
    limit = bot.max_bytes - len(heading.encode()) - _COUNTER_BYTES
    parts, free = list[list[str]](), -1
    for piece in (piece for block in blocks for piece in _pieces(block, limit, bot)):
        size = len(piece.encode()) + 1
        if size > free:
            parts.append([])
            free = limit + 1
        parts[-1].append(piece)
        free -= size
    return [
        "\n".join([f"{heading} ({number}/{len(parts)})" if len(parts) > 1 else heading, *part])
        for number, part in enumerate(parts, start=1)
    ]


def _pieces(block: str, limit: int, bot: Bot) -> Iterator[str]:
    """Escaped, and of at most `limit` bytes."""
    if len((whole := bot.escape(block)).encode()) <= limit:
        yield whole
    elif "\n" in block:
        for line in block.split("\n"):
            yield from _pieces(line, limit, bot)
    else:
        piece, free = "", limit
        for escaped in map(bot.escape, block):
            if (size := len(escaped.encode())) > free:
                yield piece
                piece, free = "", limit
            piece, free = piece + escaped, free - size
        yield piece
