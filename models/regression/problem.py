"""A regression applied to data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from models.observations import Observations, Rows, matrix_of, possible_ids
from models.problem import Fit
from models.regression.priors import DEFAULTS, SIGMA, assign_priors
from models.regression.propriety import check_posterior
from models.regression.spec import RegressionSpec
from models.variables import Dimension, Variable, labels
from sampler.protocol import Array
from sampler.regression.predictive import Normal
from sampler.regression.prior import Prior
from sampler.regression.reduction import triangle
from sampler.regression.sampler import RegressionSampler
from tabular.formula.design import Design, build_design
from tabular.formula.predictors import predictor_frame, predictors_of
from tabular.limits import Limits
from tabular.messages import InputError, Note


@dataclass(frozen=True, eq=False)
class RegressionProblem:
    spec: RegressionSpec
    notes: list[Note]
    design: Design
    response: Array
    response_name: str
    labels: list[str]  # the coefficients', then sigma's
    priors: list[Prior]  # in the same order; `log_density(values)` gives each one's shape
    triangle: Array
    ids: pd.DataFrame

    @property
    def variables(self) -> tuple[Variable, ...]:
        return _variables(self.design.terms)

    @property
    def input_columns(self) -> list[str]:
        return self.design.encoder.predictors

    @property
    def text_columns(self) -> frozenset[str]:
        return self.design.encoder.text_columns

    @cached_property
    def sampler(self) -> RegressionSampler:
        return RegressionSampler(self.triangle, len(self.response), self.priors)

    @property
    def nbytes(self) -> int:
        data = self.design.matrix, self.design.rows, self.response
        return sum(part.nbytes for part in data) + 10 * self.triangle.nbytes

    @cached_property
    def observed(self) -> Observations:
        return Observations(
            self.response[None],
            [self.response_name],
            is_discrete=False,
            rows=self.design.rows,
            frame=predictor_frame(self.design),
            predictors=predictors_of(self.design),
            ids=self.ids,
        )

    def predictive(self, draws: Array, rows: Rows) -> Normal:
        matrix = matrix_of(self.design, rows)
        return Normal((draws[:, :-1] @ matrix.T)[:, None], draws[:, -1:, None])

    def log_likelihood(self, draws: Array, positions: Array) -> Array:
        return self.predictive(draws, positions).log_density(self.response[positions])[:, 0]

    def log_prior(self, draws: Array) -> Array:
        columns = zip(self.priors, np.ascontiguousarray(draws.T), strict=True)
        densities = (prior.log_density(values) for prior, values in columns if not prior.is_flat)
        return sum(densities, np.zeros(len(draws)))


RegressionFit = Fit[RegressionProblem]


def prepare(spec: RegressionSpec, frame: pd.DataFrame, limits: Limits) -> RegressionProblem:
    design = build_design(spec.formula, frame, limits, response=True)
    if design.offset or design.group_terms:
        raise InputError("Group terms and offset() are not supported.")
    response, name = design.response, design.response_name
    assert response is not None
    assert name is not None
    spec = spec.model_copy(update={"priors": {**DEFAULTS, **spec.priors}})
    names = labels(_variables(design.terms))
    priors, notes = assign_priors(spec.priors, design.terms, design.encoder.groups, names[:-1])
    upper = triangle(design.matrix, response)
    notes += check_posterior(upper, len(response), priors, [*design.terms, name])
    ids = possible_ids(frame, design.variables, design.rows)
    return RegressionProblem(
        spec, [*design.notes, *notes], design, response, name, names, priors, upper, ids
    )


def _variables(terms: list[str]) -> tuple[Variable, ...]:
    beta = Variable("beta", "coefficient", (Dimension.of("term", terms),), is_bare=True)
    return beta, Variable(SIGMA, "sigma")
