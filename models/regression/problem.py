"""A regression applied to data."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from models.problem import Fit
from models.regression.priors import DEFAULTS, SIGMA, assign_priors
from models.regression.propriety import check_posterior
from models.regression.spec import RegressionSpec
from sampler.protocol import Array
from sampler.regression.prior import Prior
from sampler.regression.reduction import triangle
from sampler.regression.sampler import RegressionSampler
from tabular.formula.design import Design, build_design
from tabular.limits import Limits
from tabular.messages import Note
from tabular.spec import free_name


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

    @cached_property
    def parameters(self) -> pd.DataFrame:
        terms = self.design.terms
        columns = {
            "parameter": self.labels,
            "kind": ["coefficient"] * len(terms) + ["sigma"],
            "item": None,
            "item2": None,
            "term": [*terms, None],
        }
        return pd.DataFrame(columns, dtype="str")

    @property
    def text_columns(self) -> frozenset[str]:
        return self.design.encoder.categories

    @cached_property
    def sampler(self) -> RegressionSampler:
        return RegressionSampler(self.triangle, len(self.response), self.priors)

    @property
    def nbytes(self) -> int:
        data = self.design.matrix, self.design.rows, self.response
        return sum(part.nbytes for part in data) + 10 * self.triangle.nbytes


RegressionFit = Fit[RegressionProblem]


def prepare(spec: RegressionSpec, frame: pd.DataFrame, limits: Limits) -> RegressionProblem:
    design = build_design(spec.formula, frame, limits, response=True)
    response, name = design.response, design.response_name
    assert response is not None
    assert name is not None
    spec = spec.model_copy(update={"priors": {**DEFAULTS, **spec.priors}})
    labels = _labels(design.terms)
    priors, notes = assign_priors(spec.priors, design.terms, design.encoder.groups, labels)
    upper = triangle(design.matrix, response)
    notes += check_posterior(upper, len(response), priors, [*design.terms, name])
    return RegressionProblem(
        spec, [*design.notes, *notes], design, response, name, [*labels, SIGMA], priors, upper
    )


def _labels(terms: list[str]) -> list[str]:
    """Each term itself, unless the tables already use that name."""
    reserved = [SIGMA, "chain", "draw"]
    return [free_name(term, [*reserved, *terms]) if term in reserved else term for term in terms]
