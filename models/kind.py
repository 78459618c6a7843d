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
from tabular.limits import Limits
from tabular.messages import Note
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

    def notes_on(self, fit: Fit[Any]) -> list[Note]:
        """What only the draws can show, such as a misfit."""
        return [*common_review(fit), *self.review(fit)]
