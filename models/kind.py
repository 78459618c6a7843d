"""All that the rest of the program knows about a kind of model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from models.evaluation.review import review as common_review
from models.form import Form
from models.problem import Fit, Problem
from models.reporting.outline import Outline
from models.table import Prediction, Table
from sampler.independent import Draw, IndependentSampler
from sampler.protocol import Sampler
from tabular.limits import Limits
from tabular.messages import InputError, Note
from tabular.spec import Spec


@dataclass(frozen=True)
class ModelKind:
    name: str
    spec: type[Spec]  # has the field `kind: Literal[name]`
    prepare: Callable[[Any, pd.DataFrame, Limits], Problem]  # raises InputError or LimitError
    tables: tuple[Table, ...]  # beside those that every kind has
    predictions: tuple[Prediction, ...]
    review: Callable[[Fit[Any]], list[Note]]  # notes beside those that every kind gets
    compilers: tuple[Callable[[], None], ...]  # module-level; together they call every kernel
    slow_imports: tuple[str, ...] = ()  # modules that some results import on first use
    outline: Outline = field(default_factory=Outline)  # its part of the report
    form: type[Form] = Form
    prior_draws: Callable[[Any], Draw] | None = None  # from a problem; raises InputError

    def sampler(self, problem: Problem, *, is_prior_only: bool) -> Sampler:
        own = problem.sampler
        if not is_prior_only:
            return own
        if self.prior_draws is None:
            raise InputError(f"A {self.name} model has no `sampling.prior_only`.")
        return IndependentSampler(self.prior_draws(problem), own.parameter_count, own.dtype)

    def notes_on(self, fit: Fit[Any]) -> list[Note]:
        """What only the draws can show, such as a misfit."""
        if fit.is_prior_only:
            message = "The response was ignored: these results show what the prior expects."
            return [Note(code="prior_only", message=message)]
        return [*common_review(fit), *self.review(fit)]
