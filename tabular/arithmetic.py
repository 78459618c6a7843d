"""The syntax that formulas and log-densities share: numbers, operators and listed functions."""

import ast
import sys
from collections.abc import Collection

from tabular.messages import InputError

MAX_DEPTH = 100


def parse_expression(text: str, subject: str) -> ast.expr:
    """The syntax tree of `text`, in which `^` is a power. Nothing is run."""
    try:
        tree = ast.parse(" ".join(text.replace("^", "**").split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"{subject} cannot be read. Check its brackets and operators.") from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise InputError(f"{subject} is more than {MAX_DEPTH} operations deep. Simplify it.")
    return tree


def literal_number(node: ast.expr) -> float | None:
    """The value of a finite numeric literal, as a float, so that no power of it can take long."""
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return float(value) if value <= sys.float_info.max else None
    return None


def not_allowed(part: str, subject: str, functions: Collection[str]) -> InputError:
    return InputError(
        f"{subject} holds {part!r}, which is not allowed. "
        f"Use numbers, + - * / ** and the functions {', '.join(functions)}."
    )
