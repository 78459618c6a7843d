"""Log-densities as small programs, which one precompiled kernel runs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sampler.compiled.jit import kernel, subroutine
from sampler.protocol import Array

ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, NEGATE, ABS = range(7)
LOG, LOG1P, EXP, SQRT, LGAMMA, LOGADDEXP, MIN, MAX = range(7, 15)

VALUE = 0  # the register that holds the argument


class Program(NamedTuple):
    """Each instruction is (operation, target, left, right); the last three are registers."""

    code: tuple[tuple[int, int, int, int], ...]
    registers: tuple[float, ...]  # constants, and room for what the instructions compute
    result: int

    def __call__(self, values: Array) -> Array:
        flat = np.array(values, dtype=np.float64).ravel()
        _run_each(*link([self]), flat)
        return flat.reshape(np.shape(values))

    def landmarks(self) -> Array:
        """The numbers that turn up in a run at 0. A narrow peak is likely to sit at one."""
        code, spans, registers = link([self])
        _run_each(code, spans, registers, np.zeros(1))
        numbers: Array = registers[np.isfinite(registers)]
        return np.concatenate([numbers, -numbers])


def link(programs: Sequence[Program]) -> tuple[Array, Array, Array]:
    """Join programs: their code, each one's (start, stop, result), and their registers."""
    code: list[list[int]] = []
    registers = [0.0]
    spans = {}
    for program in dict.fromkeys(programs):
        moved = [VALUE, *range(len(registers), len(registers) + len(program.registers) - 1)]
        spans[program] = len(code), len(code) + len(program.code), moved[program.result]
        code += [[operation, *(moved[at] for at in places)] for operation, *places in program.code]
        registers += program.registers[1:]
    return (
        np.array(code, dtype=np.uint32).reshape(-1, 4),
        np.array([spans[program] for program in programs], dtype=np.uint32),
        np.array(registers),
    )


@subroutine
def _apply(operation: int, left: float, right: float) -> float:
    if operation == ADD:
        return left + right
    if operation == SUBTRACT:
        return left - right
    if operation == MULTIPLY:
        return left * right
    if operation == DIVIDE:
        return left / right
    if operation == POWER:
        return left * left if right == 2 else math.pow(left, right)
    if operation == NEGATE:
        return -left
    if operation == ABS:
        return abs(left)
    if operation == LOG:
        return math.log(left)
    if operation == LOG1P:
        return math.log1p(left)
    if operation == EXP:
        return math.exp(left)
    if operation == SQRT:
        return math.sqrt(left)
    if operation == LGAMMA:
        return math.lgamma(left)
    if operation == LOGADDEXP:
        return float(np.logaddexp(left, right))
    if math.isnan(right):
        return right
    if operation == MIN:
        return right if right < left else left
    return right if right > left else left


@subroutine
def run(code: Array, spans: Array, registers: Array, index: int, value: float) -> float:
    """The linked program at `index`, applied to `value`."""
    registers[VALUE] = value
    for line in range(spans[index, 0], spans[index, 1]):
        left, right = registers[code[line, 2]], registers[code[line, 3]]
        registers[code[line, 1]] = _apply(code[line, 0], left, right)
    return float(registers[spans[index, 2]])


@kernel
def _run_each(code: Array, spans: Array, registers: Array, values: Array) -> None:
    for position in range(len(values)):
        values[position] = run(code, spans, registers, 0, values[position])
