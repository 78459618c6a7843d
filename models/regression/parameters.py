"""A regression's parameters: their names, and their places in a draw."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from models.regression.families import FAMILIES
from models.variables import Dimension, Variable, labels
from sampler.protocol import Array
from tabular.formula.design import INTERCEPT, Design, GroupTerm
from tabular.messages import InputError


class GroupColumns(NamedTuple):
    """Where a draw holds one group term."""

    sds: slice
    correlations: slice
    effects: slice  # (levels, terms) in C order

    def correlation_matrices(self, draws: Array) -> Array:
        """(draws, terms, terms)."""
        width = self.sds.stop - self.sds.start
        matrices = np.tile(np.eye(width), (len(draws), 1, 1))
        if self.correlations.stop > self.correlations.start:
            first, second = np.triu_indices(width, 1)
            matrices[:, first, second] = matrices[:, second, first] = draws[:, self.correlations]
        return matrices


@dataclass(frozen=True, eq=False)
class Parameters:
    """Coefficients, the family's own, each group term's sds and correlations, then all effects."""

    variables: tuple[Variable, ...]
    terms: list[str]  # the design's, less the intercept if cut-points take its place
    own: slice
    groups: list[GroupColumns]

    @property
    def coefficients(self) -> slice:
        return slice(0, len(self.terms))

    @cached_property
    def labels(self) -> list[str]:
        """Of all but the group effects."""
        return labels([each for each in self.variables if each.kind != "group_effect"])

    @cached_property
    def kinds(self) -> list[str]:
        kinds = (each.kind for each in self.variables for _ in range(each.size))
        return list(itertools.islice(kinds, len(self.labels)))


def name_parameters(design: Design, family: str, levels: Sequence[str] | None) -> Parameters:
    _check_repeats(design.group_terms)
    variables: list[Variable] = []

    def add(*new: Variable) -> slice:
        start = sum(each.size for each in variables)
        variables.extend(each for each in new if each.size)
        return slice(start, start + sum(each.size for each in new))

    terms, own = design.terms, [Variable(name, name) for name in FAMILIES[family].parameters]
    if family == "ordinal":
        assert levels is not None
        if not design.has_intercept:
            raise InputError(
                f"An ordinal model's cut-points stand for the {INTERCEPT}. "
                "Leave `0 +` or `- 1` out of the formula."
            )
        thresholds = Dimension.of("threshold", map("|".join, itertools.pairwise(levels)))
        terms, own = terms[1:], [Variable("cutpoint", "cutpoint", (thresholds,))]
    add(Variable("beta", "coefficient", (Dimension.of("term", terms),), is_bare=True))
    own_columns = add(*own)
    named = [_group_variables(term) for term in design.group_terms]
    spreads = [(add(sds), add(correlations)) for sds, correlations, _ in named]
    effects = [add(each) for *_, each in named]
    groups = [GroupColumns(*spread, each) for spread, each in zip(spreads, effects, strict=True)]
    return Parameters(tuple(variables), terms, own_columns, groups)


def _group_variables(term: GroupTerm) -> tuple[Variable, Variable, Variable]:
    group, terms = term.grouping.name, Dimension.of("term", term.encoder.terms)
    pairs = list(itertools.combinations(term.encoder.terms, 2)) if term.is_correlated else []
    parts = {"term": [first for first, _ in pairs], "term2": [second for _, second in pairs]}
    levels = Dimension.of("level", term.grouping.levels)
    return (
        Variable("sd", "group_sd", (terms,), group),
        Variable("cor", "group_correlation", (Dimension("pair", parts),), group),
        Variable("effect", "group_effect", (levels, terms), group),
    )


def _check_repeats(terms: Sequence[GroupTerm]) -> None:
    seen = set()
    for term in terms:
        for name in term.encoder.terms:
            if (key := (frozenset(term.grouping.values), name)) in seen:
                raise InputError(
                    f"Two group terms give {term.grouping.name!r} an effect on {name!r}. Keep one. "
                    "A slope has an intercept with it, unless it is written as in '(0 + x | g)'."
                )
            seen.add(key)
