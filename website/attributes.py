"""Reads the docstrings that stand under a class's attributes, which Python does not keep."""

import ast
import inspect
from functools import cache
from itertools import pairwise


def attribute_docs(cls: type) -> dict[str, str]:
    """By attribute, inherited ones too."""
    ours = [base for base in reversed(cls.__mro__) if base.__module__.startswith("basisline")]
    return {name: text for base in ours for name, text in _own_docs(base).items()}


@cache
def _own_docs(cls: type) -> dict[str, str]:
    docs = {}
    for node in ast.walk(ast.parse(inspect.getsource(cls))):
        if isinstance(node, ast.ClassDef | ast.If):
            for pair in pairwise(node.body):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        docs[name] = " ".join(text.split())
    return docs
