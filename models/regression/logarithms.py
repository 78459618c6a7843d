"""Logarithms of exponentials, rewritten so that they neither underflow nor overflow.

As written, log(0.3 * exp(a) + 0.7 * exp(b)) is -inf some 38 sds from its modes. That would put a
wall in the posterior wherever the data pull further.
"""

import ast
from collections.abc import Callable


class StableLogarithms(ast.NodeTransformer):
    def __init__(self, evaluate: Callable[[ast.expr], float]) -> None:
        """`evaluate` gives the value of arithmetic on numbers alone."""
        self._evaluate = evaluate

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name("log"), [operand], []):
                return self._log(operand)
            case ast.Call(ast.Name("log1p"), [operand], []) if self._can_split(operand):
                return _call("logaddexp", ast.Constant(0), self._log(operand))
        return node

    def _log(self, node: ast.expr) -> ast.expr:
        if not _mentions(node, "exp", "value"):
            return _call("log", node)
        match node:
            case ast.Call(ast.Name("exp"), [exponent], []):
                return exponent
            case ast.BinOp(left, ast.Add(), right) if self._is_positive(node):
                return _call("logaddexp", self._log(left), self._log(right))
            case ast.BinOp(left, ast.Mult() | ast.Div() as operator, right) if any(
                map(self._is_positive, (left, right))
            ):
                sign = ast.Add() if isinstance(operator, ast.Mult) else ast.Sub()
                return ast.BinOp(self._log(left), sign, self._log(right))
            case ast.BinOp(base, ast.Pow(), exponent) if self._is_positive(base):
                return ast.BinOp(exponent, ast.Mult(), self._log(base))
        return _call("log", node)

    def _can_split(self, node: ast.expr) -> bool:
        return _mentions(node, "exp", "value") and self._is_positive(node)

    def _is_positive(self, node: ast.expr) -> bool:
        """Whether its form alone shows that it is never negative."""
        if not _mentions(node, "value"):
            return self._evaluate(node) > 0
        match node:
            case ast.Call(ast.Name("exp" | "abs" | "sqrt")):
                return True
            case ast.BinOp(left, ast.Add() | ast.Mult() | ast.Div(), right):
                return self._is_positive(left) and self._is_positive(right)
            case ast.BinOp(base, ast.Pow(), exponent):
                is_even = not _mentions(exponent, "value") and self._evaluate(exponent) % 2 == 0
                return is_even or self._is_positive(base)
        return False


def _mentions(node: ast.expr, *names: str) -> bool:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)} >= set(names)


def _call(name: str, *operands: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name), list(operands), [])
