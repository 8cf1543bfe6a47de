"""Advice is written in Python's terms, between backticks, and translated for a shell's user.

| In a message | In a terminal |
|---|---|
| `replace=True`, `decimal="comma"`, `out=` | --replace, --decimal comma, --out |
| `changes={"start": 2020}` | --set start=2020 |
| `import_files(FILE, store, replace=True)` | basisline data import FILE --replace |

A name in capitals is for the user to fill in. One in lower case is an argument that the command
has a default for, and is left out. Anything else between backticks stays as it is.
"""

import ast
import re
import shlex
from collections.abc import Iterator
from typing import Any

# Each function's command, and the keywords that the command takes as positional arguments.
COMMANDS = {
    "run": ("run",),
    "import_files": ("data import",),
    "fetch": ("data fetch",),
    "check_store": ("data check",),
    "vouch": ("data vouch", "code", "days"),
    "set_calendar": ("data calendar", "name"),
    "paper_init": ("paper init",),
    "paper_step": ("paper step",),
    "paper_set": ("paper set", "changes"),
    "paper_revise": ("paper revise",),
    "paper_statement": ("paper statement",),
    "paper_fill": ("paper fill", "instrument", "quantity", "price"),
    "paper_cash": ("paper cash", "amount"),
}
_SAME_NAME = """
    accept_gaps adjusted adopt again benchmark benchmark_column benchmark_unit benchmark_yield_pct
    cache calendar clear_holidays codes column dates decimal end fetch holidays jobs
    management_fee_pct mirror new_broker out performance_fee_pct periods rate_pct rates replace
    start store strategy symbol through tonight unit until volumes vouch yahoo
    webhook webhook_keyword webhook_kind webhook_secret
"""
FLAGS = {keyword: f"--{keyword.replace('_', '-')}" for keyword in _SAME_NAME.split()}
FLAGS |= {"changes": "--set", "day": "--date", "replaces": "--replace", "rules": "--config"}

_ADVICE = re.compile(rf"`((?:{'|'.join(COMMANDS)})\([^`]*\)|(?:{'|'.join(FLAGS)})=[^`]*)`")


def call(function: str, /, *arguments: object, **keywords: object) -> str:
    """Advice to call `function` with plain values. A keyword that is None is left out."""
    named = [f"{name}={value!r}" for name, value in keywords.items() if value is not None]
    source = ", ".join([*map(repr, arguments), *named]).replace("`", r"\x60")
    return f"`{function}({source})`"


def for_shell(text: str) -> str:
    """`text`, with each piece of advice in it as a command or an option."""
    return _ADVICE.sub(_translated, text)


def _translated(advice: re.Match[str]) -> str:
    source = advice[1]
    if flag := FLAGS.get(source.removesuffix("=")):
        return flag
    function = source.partition("(")[0]
    try:
        if function not in COMMANDS:
            return shlex.join(_arguments(f"f({source})", []))
        command, *positional = COMMANDS[function]
        return f"basisline {command} {shlex.join(_arguments(source, positional))}".rstrip()
    except (SyntaxError, ValueError, KeyError):
        return advice[0]  # It is a user's own text.


def _arguments(source: str, positional: list[str]) -> Iterator[str]:
    node = ast.parse(source, mode="eval").body
    if not isinstance(node, ast.Call):
        raise ValueError(source)
    for argument in node.args:
        yield from _words(argument)
    for keyword in sorted(node.keywords, key=lambda one: one.arg not in positional):
        words = _words(keyword.value)
        if keyword.arg in positional:
            yield from words
        elif isinstance(keyword.value, ast.Constant) and keyword.value.value is True:
            yield FLAGS[str(keyword.arg)]
        else:
            yield from (part for word in words for part in (FLAGS[str(keyword.arg)], word))


def _words(node: ast.expr) -> list[str]:
    if isinstance(node, ast.Name):
        return [node.id] if node.id.isupper() else []
    if isinstance(node, ast.List):
        return [word for item in node.elts for word in _words(item)]
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return [f"{_value(key)}={_value(value)}" for key, value in pairs if key]
    return [_value(node)]


def _value(node: ast.expr) -> str:
    value: Any = node.id if isinstance(node, ast.Name) else ast.literal_eval(node)
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
