"""Work that several tables share is done once per fit."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from models.problem import Fit

FitT = TypeVar("FitT", bound=Fit[Any])
Value = TypeVar("Value")


def once_per_fit(compute: Callable[[FitT], Value]) -> Callable[[FitT], Value]:
    @functools.wraps(compute)
    def remembered(fit: FitT) -> Value:
        if remembered not in fit.memo:
            fit.memo[remembered] = compute(fit)
        value: Value = fit.memo[remembered]
        return value

    return remembered
