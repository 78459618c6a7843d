"""A probit model and its data, checked and ready to sample."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from models.observations import Observations, Rows, matrix_of
from models.probit.answers import Vocabulary, one_row_each
from models.probit.new_rows import (
    add_picks,
    known_from_columns,
    refuse_misplaced_picks,
    refuse_misspelt,
)
from models.probit.picks import find_picks, number_respondents
from models.probit.spec import JoinedItems, LongItems, ProbitSpec
from models.problem import Fit
from models.variables import Dimension, Variable
from sampler.probit.posterior import MISSING, Layout, ProbitPosterior
from sampler.probit.results.integrator import distinct_rows, log_probabilities
from sampler.probit.results.simulate import Choices
from sampler.probit.sampler import ProbitSampler, chain_bytes
from sampler.protocol import Array, Sampler
from tabular.formula.design import Design
from tabular.formula.predictors import predictor_frame, predictors_of
from tabular.limits import Footprint
from tabular.messages import Note


def footprint(respondents: int, layout: Layout, labels: int = 0) -> Footprint:
    # The sampler keeps the answers again, in single precision; the covariates have four forms.
    data = respondents * (5 * layout.items + 4 * 8 * layout.terms)
    each_draw = layout.parameter_count * ProbitSampler.dtype.itemsize
    return Footprint(data, chain_bytes(respondents, layout), each_draw, labels)


@dataclass(frozen=True, eq=False)
class ProbitProblem:
    spec: ProbitSpec
    notes: list[Note]
    all_items: list[str]  # in column order
    constant_items: dict[str, int]  # left out of the fit, with the answer that everybody gave
    answered: dict[str, int]  # respondents, for each of `all_items`
    terms: list[str]
    rows: Array  # each respondent's (first) row in the dataset
    ids: pd.DataFrame
    covariates: Array  # (respondents, terms) float64, in the user's units
    design: Design | None  # None for an intercept only
    posterior: ProbitPosterior
    columns: frozenset[str]  # all that the data had
    vocabulary: Vocabulary

    @cached_property
    def items(self) -> list[str]:
        """The fitted items."""
        return [item for item in self.all_items if item not in self.constant_items]

    @property
    def answers(self) -> Array:
        """(respondents, fitted items) int8: 1, 0 or MISSING."""
        return self.posterior.answers

    @property
    def layout(self) -> Layout:
        return Layout(len(self.items), len(self.terms))

    @property
    def input_columns(self) -> list[str]:
        form = self.spec.items
        picks = [form.column] if isinstance(form, JoinedItems | LongItems) else []
        ids = [form.id] if isinstance(form, LongItems) else []
        return [*(self.design.variables if self.design else []), *ids, *picks, *self.all_items]

    @property
    def text_columns(self) -> frozenset[str]:
        return self.spec.text_columns.union(self.design.encoder.text_columns if self.design else ())

    @cached_property
    def sampler(self) -> Sampler:
        return ProbitSampler(self.posterior)

    @property
    def nbytes(self) -> int:
        return footprint(len(self.answers), self.layout).shared

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        items, terms = Dimension.of("item", self.items), Dimension.of("term", self.terms)
        first, second = ([self.items[at] for at in side] for side in self.layout.pairs)
        pairs = Dimension("pair", {"item": first, "item2": second})
        return (
            Variable("beta", "coefficient", (items, terms)),
            Variable("rho", "correlation", (pairs,)),
        )

    @cached_property
    def observed(self) -> Observations:
        return Observations(
            self.answers.T,
            self.items,
            is_discrete=True,
            rows=self.rows,
            frame=predictor_frame(self.design) if self.design else pd.DataFrame(),
            predictors=predictors_of(self.design) if self.design else (),
            missing=MISSING,
            ids=self.ids,
        )

    def predictive(self, draws: Array, rows: Rows) -> Choices:
        covariates = matrix_of(self.design, rows) if self.design else np.ones((len(rows), 1))
        return Choices(self.layout, draws, covariates)

    def log_likelihood(self, draws: Array, positions: Array) -> Array:
        rows = distinct_rows(self.covariates[positions], self.answers[positions])
        logs = log_probabilities(self.layout, draws, rows.answers, rows.covariates)
        return logs[rows.positions].T

    def log_prior(self, draws: Array) -> Array:
        return self.posterior.log_prior(draws)

    def read_rows(self, frame: pd.DataFrame) -> tuple[Array, Array]:
        """New rows' covariates (rows, terms) and known answers (rows, fitted items).

        Whatever a row doesn't state is MISSING. Rows of single picks become one row per id.
        """
        form, picks = self.spec.items, None
        column = form.column if isinstance(form, JoinedItems | LongItems) else None
        refuse_misplaced_picks(frame, self.all_items, self.columns, column)
        refuse_misspelt(frame, self.all_items, self.columns)
        if isinstance(form, JoinedItems | LongItems) and form.column in frame:
            respondents = np.arange(len(frame))
            if isinstance(form, LongItems) and form.id in frame:
                respondents = number_respondents(frame, form, sort=False)
            picks = find_picks(form, frame, respondents, is_new=True)
            used = {*(self.design.variables if self.design else []), *self.all_items}
            columns = [name for name in frame.columns if name in used and name != form.column]
            frame = one_row_each(frame, respondents, columns)

        known = known_from_columns(frame, self.all_items, self.vocabulary.labels)
        if picks and isinstance(form, JoinedItems | LongItems):
            add_picks(known, picks, form.column, self.vocabulary.write_ins)
        covariates = self.design.apply(frame) if self.design else np.ones((len(frame), 1))
        is_fitted = [item not in self.constant_items for item in self.all_items]
        return np.ascontiguousarray(covariates), np.ascontiguousarray(known[:, is_fitted])


def respondents_in(fit: Fit[ProbitProblem], frame: pd.DataFrame) -> pd.DataFrame:
    """The new rows, but only each respondent's first where a row is a single pick."""
    form = fit.problem.spec.items
    if not (isinstance(form, LongItems) and form.column in frame and form.id in frame):
        return frame
    _, firsts = np.unique(number_respondents(frame, form, sort=False), return_index=True)
    return frame.drop(columns=form.column).take(firsts)
