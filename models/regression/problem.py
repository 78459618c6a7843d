"""A regression applied to data."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from models.counts import read_counts
from models.observations import Observations, Rows, possible_ids
from models.problem import Fit
from models.regression.families import FAMILIES, Family
from models.regression.linear_predictor import (
    Inputs,
    fitted_inputs,
    linear_predictor,
    needed_columns,
    new_inputs,
)
from models.regression.parameters import Parameters, name_parameters
from models.regression.priors import Priors, assign_priors
from models.regression.propriety import (
    check_generalised,
    check_linear,
    check_magnitudes,
    refuse_response_as_term,
)
from models.regression.response import Response, read_response
from models.regression.spec import RegressionSpec
from models.variables import Variable
from sampler.generalised.model import GroupTerm, Model
from sampler.generalised.sampler import GeneralisedSampler
from sampler.protocol import Array, Sampler
from sampler.regression.reduction import triangle
from sampler.regression.sampler import RegressionSampler
from tabular.formula.design import INTERCEPT, Design, build_design
from tabular.formula.predictors import predictor_frame, predictors_of
from tabular.limits import Footprint, Limits
from tabular.messages import InputError, Note


@dataclass(frozen=True, eq=False)
class RegressionProblem:
    spec: RegressionSpec
    notes: list[Note]
    design: Design
    inputs: Inputs  # the fitted rows. One that has a count is there that many times
    response: Array  # as `Response.values`
    parameters: Parameters
    priors: Priors
    sampler: Sampler
    ids: pd.DataFrame

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self.parameters.variables

    @property
    def labels(self) -> list[str]:
        """Of the draws' first columns: all but the group effects."""
        return self.parameters.labels

    @property
    def response_name(self) -> str:
        return self.design.response_name

    @property
    def levels(self) -> list[str]:
        """The answers that the response's 0, 1, ... stand for, if they stand for any."""
        return list(map(str, self.spec.levels or []))

    @property
    def required_columns(self) -> list[str]:
        return list(
            dict.fromkeys([*needed_columns(self.design), *filter(None, [self.spec.trials])])
        )

    @property
    def input_columns(self) -> list[str]:
        groupings = (name for term in self.design.group_terms for name in term.grouping.values)
        return list(dict.fromkeys([*self.required_columns, *groupings]))

    @property
    def text_columns(self) -> frozenset[str]:
        terms, offset = self.design.group_terms, self.design.offset
        return self.design.encoder.text_columns.union(
            *(term.encoder.text_columns | term.grouping.text_columns for term in terms),
            offset.levels if offset else (),
        )

    @property
    def nbytes(self) -> int:
        slopes = sum(len(term.encoder.terms) for term in self.design.group_terms)
        return _data_bytes(len(self.response), len(self.design.terms) + slopes)

    @cached_property
    def observed(self) -> Observations:
        return Observations(
            self.response[None],
            [self.response_name],
            is_discrete=FAMILIES[self.spec.family].is_discrete,
            rows=self.design.rows,
            frame=predictor_frame(self.design),
            predictors=predictors_of(self.design),
            categories=self.levels if self.spec.family == "ordinal" else (),
            ids=self.ids,
        )

    def distribution(
        self, draws: Array, inputs: Inputs, generator: np.random.Generator | None = None
    ) -> Family:
        """Of the shape (draws, 1, rows). See `linear_predictor` for the generator."""
        predictor = linear_predictor(self.parameters, draws, inputs, generator)[:, None]
        own, link = draws[:, self.parameters.own], str(self.spec.link)
        trials = 1.0 if inputs.trials is None else inputs.trials
        return FAMILIES[self.spec.family](predictor, own, link, trials)

    def predictive(self, draws: Array, rows: Rows) -> Family:
        """A binomial's new rows have one trial each, so that effects are on its probability."""
        inputs = (
            new_inputs(self.design, rows)
            if isinstance(rows, pd.DataFrame)
            else self.inputs.take(rows)
        )
        return self.distribution(draws, inputs)

    def log_likelihood(self, draws: Array, positions: Array) -> Array:
        densities: Array = self.predictive(draws, positions).log_density(self.response[positions])
        return densities[:, 0]

    def log_prior(self, draws: Array) -> Array:
        return self.priors.log_density(draws)


RegressionFit = Fit[RegressionProblem]


def _data_bytes(rows: int, terms: int) -> int:
    """The columns, the design, the engine's copy in single precision, and a few triangles."""
    return 20 * rows * (terms + 1) + 80 * (terms + 1) ** 2


def prepare(spec: RegressionSpec, frame: pd.DataFrame, limits: Limits) -> RegressionProblem:
    spec = spec.model_copy(update={"link": spec.link or FAMILIES[spec.family].links[0]})
    design = _design(spec, frame, limits)
    response = read_response(spec, design, frame)
    check_magnitudes(design.matrix, design.terms)
    parameters = name_parameters(design, spec.family, response.levels)
    priors, notes = assign_priors(spec, design, response, parameters)
    inputs = fitted_inputs(design, response.trials)
    sampler: Sampler
    if spec.family in ("gaussian", "student_t"):
        net = response.values if inputs.offset is None else response.values - inputs.offset
        upper = triangle(design.matrix, net)
        linear = [priors.separate[at] for at in range(len(design.terms) + 1)]
        notes += check_linear(upper, len(net), linear, [*design.terms, design.response_name])
    if spec.is_linear(design):
        sampler = RegressionSampler(upper, len(net), linear)
    else:
        refuse_response_as_term(design.response_name, design.terms)
        _refuse_second_errors(spec, design)
        model, rows = _model(spec, design, inputs, response, priors)
        check_generalised(model, parameters, priors.in_joint, rows)
        sampler = GeneralisedSampler(model)
    used = [*design.variables, *filter(None, [spec.trials, spec.count])]
    return RegressionProblem(
        spec=spec.model_copy(update={"priors": priors.specs, "levels": response.levels}),
        notes=[*design.notes, *notes],
        design=design,
        inputs=inputs,
        response=response.values,
        parameters=parameters,
        priors=priors,
        sampler=sampler,
        ids=possible_ids(frame, used, design.rows),
    )


def _design(spec: RegressionSpec, frame: pd.DataFrame, limits: Limits) -> Design:
    def check_shape(rows: int, terms: int) -> None:
        limits.check_footprint(Footprint(_data_bytes(rows, terms), 0, 8 * terms))

    design = build_design(
        spec.formula,
        frame,
        limits,
        response=True,
        reserved=list(filter(None, [spec.trials, spec.count])),
        check_shape=check_shape,
        counts=None if spec.count is None else read_counts(frame, spec.count, limits),
    )
    pairs = (math.comb(len(t.encoder.terms), 2) for t in design.group_terms if t.is_correlated)
    advice = "These are the group terms' correlations. Use fewer slopes, or || in place of |."
    limits.check("max_coefficients", sum(pairs), advice)
    effects = sum(len(term.grouping.cells) * len(term.encoder.terms) for term in design.group_terms)
    limits.check_footprint(Footprint(0, 0, 8 * (len(design.terms) + effects)))
    return design


def _refuse_second_errors(spec: RegressionSpec, design: Design) -> None:
    if spec.family == "gaussian" and "sigma" not in spec.priors:
        for term in design.group_terms:
            if len(term.grouping.cells) == len(term.codes) and INTERCEPT in term.encoder.terms:
                raise InputError(
                    f"Each level of {term.grouping.name!r} has one row, so the data cannot tell "
                    "its effects from the errors. Leave the group term out, or give 'sigma' a "
                    "prior that says how large the errors are."
                )


def _model(
    spec: RegressionSpec, design: Design, inputs: Inputs, response: Response, priors: Priors
) -> tuple[Model, Array]:
    """What the engine takes, in which a repeated row stands once; and its rows' positions."""
    kept: Array | slice = slice(None)
    counts = None
    if spec.count is not None:
        _, kept, counts = np.unique(design.rows, return_index=True, return_counts=True)
    inputs, parameters = inputs.take(kept), priors.parameters
    groups = [
        GroupTerm(codes, len(term.grouping.cells), matrix, priors.between(columns.sds), lkj)
        for term, (codes, matrix), columns, lkj in zip(
            design.group_terms, inputs.groups, parameters.groups, priors.lkj, strict=True
        )
    ]
    model = Model(
        family=spec.family,
        response=response.values[kept],
        design=inputs.matrix[:, len(design.terms) - len(parameters.terms) :],
        priors=priors.between(slice(0, parameters.own.stop)),
        joint_prior=priors.joint,
        groups=groups,
        link=str(spec.link),
        offset=inputs.offset,
        trials=inputs.trials,
        counts=counts,
    )
    return model, design.rows[kept]
