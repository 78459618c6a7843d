"""Item names in requests and in results."""

import numpy as np

from models.probit.problem import ProbitProblem
from sampler.protocol import Array
from tabular.messages import InputError, listed


def check_items(problem: ProbitProblem, field: str, names: list[str]) -> None:
    if unknown := [name for name in dict.fromkeys(names) if name not in problem.answered]:
        raise InputError(
            f"`{field}` names {listed(unknown)}, which the model does not have. "
            f"Its items are {listed(problem.all_items, most=50)}."
        )


def names_at(names: list[str], positions: Array) -> Array:
    return np.array(names, dtype=object)[positions]
