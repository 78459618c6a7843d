"""Small dense linear algebra that allocates nothing."""

import math

from sampler.compiled.jit import compact, vector_subroutine
from sampler.protocol import Array


@vector_subroutine
def dot(first: Array, second: Array, start: int, stop: int) -> float:
    first, second, result = first[start:stop], second[start:stop], 0.0
    for index in range(len(first)):
        result += first[index] * second[index]
    return result


@vector_subroutine
def add_multiple(target: Array, factor: float, source: Array, start: int, stop: int) -> None:
    target, source = target[start:stop], source[start:stop]
    for index in range(len(target)):
        target[index] += factor * source[index]


@compact
def fill(target: Array, value: float) -> None:
    for index in range(len(target)):
        target[index] = value


@compact
def cholesky(matrix: Array, first: int, stop: int, least_pivot: float, least_share: float) -> None:
    """Factor these rows of a lower triangle in place.

    A pivot is raised to `least_pivot`, and to `least_share` of its entry on the diagonal.
    """
    for row in range(first, stop):
        for column in range(row):
            rest = matrix[row, column] - dot(matrix[row], matrix[column], 0, column)
            matrix[row, column] = rest / matrix[column, column]
        pivot = matrix[row, row] - dot(matrix[row], matrix[row], 0, row)
        least = max(least_pivot, least_share * abs(matrix[row, row]))
        matrix[row, row] = math.sqrt(pivot if pivot > least else least)


@compact
def solve_lower(lower: Array, vector: Array) -> None:
    """vector ← L⁻¹ vector."""
    for row in range(len(vector)):
        vector[row] = (vector[row] - dot(lower[row], vector, 0, row)) / lower[row, row]


@compact
def solve_upper(lower: Array, vector: Array) -> None:
    """vector ← L⁻ᵀ vector."""
    for row in range(len(vector) - 1, -1, -1):
        vector[row] /= lower[row, row]
        add_multiple(vector, -vector[row], lower[row], 0, row)
