import ast
import inspect
import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from basisline import data, engine
from basisline.cli.app import app
from basisline.wording import Message, call, for_shell
from basisline.wording.advice import COMMANDS, FLAGS

ROOT = Path(__file__).parents[2]


def commands(group=None, words=()):
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield " ".join((*words, name)), command


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ("Add `replace=True`, or `decimal='comma'`.", "Add --replace, or --decimal comma."),
        ("`volumes='lots', replace=True`", "--volumes lots --replace"),
        ("another `out=`; `jobs=1`", "another --out; --jobs 1"),
        ("`changes={'sweep.a': [1, 2]}`", "--set 'sweep.a=[1, 2]'"),
        ("`import_files([FILE], store, replace=True)`", "basisline data import FILE --replace"),
        ("`vouch(store, code='IF', days=['2020-01-02'])`", "basisline data vouch IF 2020-01-02"),
        ("`paper_set('a', changes={'end': None})`", "basisline paper set a end="),
        ("`paper_step()`", "basisline paper step"),
    ],
)
def test_advice_becomes_what_a_shell_user_types(python, shell):
    assert for_shell(python) == shell


@pytest.mark.parametrize(
    "text",
    ["`size=1`", "`print(1)`", "out=1", "`out=(`", "`out=f()`", "`out=1, size=2`", "`run(*x)`"],
)
def test_other_text_is_left_alone(text):
    assert for_shell(text) == text


def test_a_call_with_awkward_values_can_be_pasted_into_python_or_a_shell():
    folder = "my `a` \\ it's; $HOME"
    advice = call("paper_fill", folder, day="2022-04-06", quantity=-3, price=3500.0, strategy=None)
    got = eval(advice.strip("`"), {"paper_fill": lambda *a, **k: (a, k)})
    assert got == ((folder,), {"day": "2022-04-06", "quantity": -3, "price": 3500})
    typed = ["basisline", "paper", "fill", folder, "-3", "3500", "--date", "2022-04-06"]
    assert shlex.split(for_shell(advice)) == typed


def test_a_message_is_in_pythons_terms_until_it_is_shown():
    message = Message.of("paper.ended", end="2022-04-08", account="a")
    assert "paper_set('a', changes={'end': None})" in str(message)
    assert all("basisline paper set a end=" in message.text(lang) for lang in ("en", "zh"))
    assert Message.given("`jobs=1`").text() == "`jobs=1`"


def test_each_function_keyword_command_and_flag_exists():
    found = dict(commands())
    assert set(FLAGS.values()) <= {
        flag for c in found.values() for p in c.params for flag in p.opts
    }
    for name, (command, *keywords) in COMMANDS.items():
        function = getattr(engine, name, None) or getattr(data, name)
        assert command in found and set(keywords) <= inspect.signature(function).parameters.keys()


def test_no_message_below_the_command_line_names_one_of_its_flags():
    flags = {flag for _, command in commands() for p in command.params for flag in p.opts}
    named = {
        (path.name, flag)
        for folder in ("data", "models", "strategies", "engine", "reports")
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for flag in flags.intersection(re.findall(r"--[a-z-]+", node.value))
    }
    assert named == set()
