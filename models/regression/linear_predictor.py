"""Rows as a regression sees them, and their linear predictor under some draws."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from models.observations import FITTED_ROW
from models.regression.parameters import GroupColumns, Parameters
from sampler.protocol import Array
from tabular.formula.columns import Columns
from tabular.formula.design import Design


class Inputs(NamedTuple):
    matrix: Array  # (rows, the design's terms)
    offset: Array | None
    groups: list[tuple[Array, Array]]  # for each group term: the rows' levels, and (rows, terms)
    trials: Array | None = None

    def take(self, rows: Array | slice) -> "Inputs":
        if isinstance(rows, np.ndarray) and len(rows) and (np.diff(rows) == 1).all():
            rows = slice(rows[0], rows[-1] + 1)  # which copies nothing
        return Inputs(
            self.matrix[rows],
            None if self.offset is None else self.offset[rows],
            [(codes[rows], matrix[rows]) for codes, matrix in self.groups],
            None if self.trials is None else self.trials[rows],
        )


def fitted_inputs(design: Design, trials: Array | None) -> Inputs:
    offset = design.offset.values(design.columns) if design.offset else None
    groups = [(term.codes, term.matrix) for term in design.group_terms]
    return Inputs(design.matrix, offset, groups, trials)


def new_inputs(design: Design, frame: pd.DataFrame) -> Inputs:
    """An edited copy of a fitted row stays in its groups, also where a predictor defines them."""
    columns = Columns.of_new_rows(frame, needed_columns(design))
    is_copy = frame.index.name == FITTED_ROW
    offset = design.offset.values(columns) if design.offset else None
    groups = [
        (
            term.codes[frame.index] if is_copy else term.grouping.codes(frame),
            term.encoder.encode(columns),
        )
        for term in design.group_terms
    ]
    return Inputs(design.encoder.encode(columns), offset, groups)


def needed_columns(design: Design) -> list[str]:
    """Those that a new row must have. Its groups may be absent."""
    slopes = [name for term in design.group_terms for name in term.encoder.predictors]
    offsets = design.offset.variables if design.offset else []
    return list(dict.fromkeys([*design.encoder.predictors, *slopes, *offsets]))


def linear_predictor(
    parameters: Parameters,
    draws: Array,
    inputs: Inputs,
    generator: np.random.Generator | None = None,
) -> Array:
    """(draws, rows). A level that the fit has not seen has effects drawn from its group's normal.

    With a `generator`, each such level has its own. Without one they share the same, which follow
    from the draws, so that a row's answer does not depend on the rows beside it.
    """
    slopes = inputs.matrix[:, inputs.matrix.shape[1] - len(parameters.terms) :]
    total: Array = draws[:, parameters.coefficients] @ slopes.T
    if inputs.offset is not None:
        total += inputs.offset
    for columns, (codes, matrix) in zip(parameters.groups, inputs.groups, strict=True):
        known = draws[:, columns.effects].reshape(len(draws), -1, matrix.shape[1])
        effects = known[:, codes.clip(max=known.shape[1] - 1)]
        if (is_new := codes >= known.shape[1]).any():
            if generator is None:
                seed = np.array(draws[0, columns.sds], np.float64).view(np.uint64)
                effects[:, is_new] = _new_effects(columns, draws, 1, np.random.default_rng(seed))
            else:
                new = codes[is_new] - known.shape[1]
                effects[:, is_new] = _new_effects(columns, draws, new.max() + 1, generator)[:, new]
        total += np.einsum("drt,rt->dr", effects, matrix)
    return total


def _new_effects(
    columns: GroupColumns, draws: Array, levels: int, generator: np.random.Generator
) -> Array:
    """(draws, levels, terms). Cholesky's factor would fail at a correlation of 1."""
    values, vectors = np.linalg.eigh(columns.correlation_matrices(draws))
    normals = generator.standard_normal((len(draws), levels, values.shape[1]))
    effects: Array = (normals * np.sqrt(values.clip(0))[:, None]) @ vectors.mT
    return effects * draws[:, None, columns.sds]
