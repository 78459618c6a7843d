"""From the text of a log-density to a program. Only listed syntax is translated."""

import ast
import functools
import math
from collections.abc import Mapping

import numpy as np

from sampler.regression import program
from sampler.regression.program import Program
from tabular.arithmetic import literal_number, not_allowed, parse_expression
from tabular.messages import InputError

_OPERATORS: dict[type[ast.operator], int] = {
    ast.Add: program.ADD,
    ast.Sub: program.SUBTRACT,
    ast.Mult: program.MULTIPLY,
    ast.Div: program.DIVIDE,
    ast.Pow: program.POWER,
}
_OF_ONE = {
    "log": program.LOG,
    "log1p": program.LOG1P,
    "exp": program.EXP,
    "sqrt": program.SQRT,
    "abs": program.ABS,
    "lgamma": program.LGAMMA,
}
_OF_SEVERAL = {"logaddexp": program.LOGADDEXP, "min": program.MIN, "max": program.MAX}


def read_log_density(text: str, subject: str) -> Program:
    """A user's own log-density as a program. `subject` starts any refusal."""
    return translate(_StableLogarithms(subject).visit(parse_expression(text, subject)), subject)


def translate(
    tree: ast.expr, subject: str, constants: Mapping[str, float] | None = None
) -> Program:
    """A program in `value`. `subject` starts any refusal."""
    writer = _Writer(subject, {"pi": math.pi, **(constants or {})})
    result = writer.write(tree)
    return Program(tuple(writer.code), tuple(writer.registers), result)


def constant(tree: ast.expr, subject: str) -> float:
    """The value of arithmetic on numbers alone."""
    translated = translate(tree, subject)
    if translated.code or translated.result == program.VALUE:
        raise InputError(f"{subject} needs a number in place of {ast.unparse(tree)!r}.")
    return translated.registers[translated.result]


class _Writer:
    def __init__(self, subject: str, constants: Mapping[str, float]) -> None:
        self.subject = subject
        self.constants = constants
        self.code: list[tuple[int, int, int, int]] = []
        self.registers = [0.0]
        self.varying = {program.VALUE}

    def write(self, node: ast.expr) -> int:
        """Add what computes `node`. Returns the register that will hold it."""
        match node:
            case ast.Name("value"):
                return program.VALUE
            case ast.Name(name) if name in self.constants:
                return self._store(self.constants[name])
            case ast.Name(name):
                raise InputError(f"{self.subject} names {name!r}. Call the parameter 'value'.")
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return self._emit(node, _OPERATORS[type(operator)], left, right)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.write(operand)
            case ast.UnaryOp(ast.USub(), operand):
                return self._emit(node, program.NEGATE, operand)
            case ast.Call(ast.Name(name), [operand], []) if name in _OF_ONE:
                return self._emit(node, _OF_ONE[name], operand)
            case ast.Call(ast.Name(name), [_, _, *_] as operands, []) if name in _OF_SEVERAL:
                return self._emit(node, _OF_SEVERAL[name], *operands)
        number = literal_number(node)
        if number is None:
            raise not_allowed(ast.unparse(node), self.subject, [*_OF_ONE, *_OF_SEVERAL])
        return self._store(number)

    def _store(self, number: float) -> int:
        self.registers.append(number)
        return len(self.registers) - 1

    def _emit(self, node: ast.expr, operation: int, *operands: ast.expr) -> int:
        left, *rest = map(self.write, operands)
        for right in rest or [left]:
            if self.varying & {left, right}:
                target = self._store(0.0)
                self.varying.add(target)
                self.code.append((operation, target, left, right))
                left = target
            else:
                left = self._store(self._fold(node, operation, left, right))
        return left

    def _fold(self, node: ast.expr, operation: int, left: int, right: int) -> float:
        registers = (0.0, self.registers[left], self.registers[right])
        number = float(Program(((operation, 0, 1, 2),), registers, 0)(np.zeros(())))
        if not math.isfinite(number):
            raise InputError(
                f"{self.subject} holds {ast.unparse(node)!r}, which is not a finite number."
            )
        return number


class _StableLogarithms(ast.NodeTransformer):
    """Rewrites logarithms of exponentials, so that they neither underflow nor overflow.

    As written, log(0.3 * exp(a) + 0.7 * exp(b)) is -inf some 38 sds from its modes. That would put
    a wall in the posterior wherever the data pull further.
    """

    def __init__(self, subject: str) -> None:
        self._evaluate = functools.partial(constant, subject=subject)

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
