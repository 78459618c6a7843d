"""The default normal prior on a formula's coefficients, for a linear predictor of unit scale.

The prior is stated for the linear predictor as a function of the formula's factors, so that it
does not depend on their units, origins or baselines. With every factor centred, that function is
its value at the factors' means, plus a part for each factor and for each interaction of factors.
The parts are independent, and an interaction's scale is the product of its factors' scales. A
formula that leaves a part out, such as `0 + x` or `x:z`, gets that prior given the restriction.
"""

import functools
import itertools
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy import linalg

from sampler.protocol import Array
from tabular.formula.design import Design
from tabular.formula.factors import Categories

_COLLINEAR = 1e-10  # the least share of a column's spread that earlier columns leave unexplained


class Scales(NamedTuple):
    """Prior standard deviations. A numeric term has 1 for each standard deviation of its own."""

    intercept: float = 2.5  # at the covariates' means
    difference: float = 1.5  # between any two levels, or the two values of a term that has two


class _Factor(NamedTuple):
    """What each term takes from one factor. A term without it has a mean of 1 and no spread."""

    means: Array  # (terms,)
    spreads: Array  # (dimensions, terms): the centred part, in units of the prior


def default_covariance(design: Design) -> Array:
    """The (terms, terms) prior covariance of the coefficients, in the user's units."""
    inverse = linalg.solve_triangular(default_root(design), np.eye(len(design.terms)))
    covariance: Array = inverse @ inverse.T
    return covariance


def default_root(design: Design, scales: Scales = Scales()) -> Array:  # noqa: B008
    """The upper triangle R for which R @ coefficients is standard normal under the prior.

    It keeps its digits where the covariance loses them, as for a term with a mean far from 0.
    """
    factors = _factors(design, scales)
    means = np.array([factor.means for factor in factors]).reshape(-1, len(design.terms))
    is_used = np.array([factor.spreads.any(axis=0) for factor in factors]).reshape(means.shape)
    parts = dict.fromkeys(
        part
        for used in map(np.flatnonzero, is_used.T)
        for size in range(1, len(used) + 1)
        for part in itertools.combinations(used, size)
    )
    rows = [means.prod(axis=0) / scales.intercept]
    for part in parts:
        others = np.delete(means, part, axis=0).prod(axis=0, keepdims=True)
        spreads = (factors[at].spreads for at in part)
        rows.append(functools.reduce(linalg.khatri_rao, spreads, others))
    return _triangle(np.vstack(rows))


def _triangle(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _factors(design: Design, scales: Scales) -> list[_Factor]:
    """Numeric factors of the same data columns count as one: `x + I(x**2)` is `poly(x, 2)`."""
    products, columns = design.encoder.products, design.columns
    found = []
    curves: dict[frozenset[str], list[str]] = defaultdict(list)
    for key, factor in design.encoder.factors.items():
        taken = [product.get(key) for product in products]
        if isinstance(factor, Categories):
            codes = columns.codes(factor.column, factor.levels)
            shares = np.bincount(codes, minlength=len(factor.levels)) / len(codes)
            contrasts = linalg.helmert(len(shares)) * math.sqrt(2) / scales.difference
            found.append(_for_terms(shares, contrasts, taken))
        elif gap := _gap(values := factor.encode(columns, reduced=False)):
            found.append(_for_terms(values.mean(0), np.array([[gap / scales.difference]]), taken))
        else:
            curves[frozenset(factor.expression.variables)].append(key)
    return found + [_curve(design, keys, products) for keys in curves.values()]


def typical_change(values: Array) -> float:
    """The change in a column that a prior's scale is for: never that of a rare 0/1 column's sd."""
    return _gap(values[:, None]) or float(values.std() or abs(values[0]) or 1)


def _gap(values: Array) -> float:
    """The distance between the values of a lone column that has just two; otherwise 0."""
    low, high = values.min(), values.max()
    has_two = values.shape[1] == 1 and ((values == low) | (values == high)).all()
    return float(high - low) if has_two else 0.0


def _curve(design: Design, keys: list[str], products: list[dict[str, int]]) -> _Factor:
    """Each orthonormal direction among the factors' columns has a scale of 1."""
    values = {key: design.encoder.factors[key].encode(design.columns, False) for key in keys}
    taken = [tuple((key, product[key]) for key in keys if key in product) for product in products]
    distinct = {picks: at for at, picks in enumerate(dict.fromkeys(filter(None, taken)))}
    basis = np.column_stack(
        [math.prod(values[key][:, at] for key, at in picks) for picks in distinct]
    )
    means = basis.mean(axis=0)
    spreads = _triangle(basis - means) / math.sqrt(len(basis))
    sds = np.linalg.norm(spreads, axis=0)
    is_constant = np.ptp(basis, axis=0) == 0
    if len(basis) < len(sds) or (is_constant | (abs(np.diag(spreads)) < _COLLINEAR * sds)).any():
        # The data cannot tell these columns apart, so the prior has to.
        spreads = np.diag(np.where(is_constant, abs(means) + (means == 0), sds))
    return _for_terms(means, spreads, [distinct.get(picks) for picks in taken])


def _for_terms(means: Array, spreads: Array, taken: list[int | None]) -> _Factor:
    """From a factor's own columns to the terms, each of which takes one of them or none."""
    positions = [-1 if at is None else at for at in taken]
    return _Factor(np.append(means, 1)[positions], np.pad(spreads, [(0, 0), (0, 1)])[:, positions])
