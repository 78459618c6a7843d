"""A formula applied to a frame, and later to new rows."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sampler.protocol import Array
from tabular.formula.columns import Columns
from tabular.formula.factors import Categories, Factor, read_factor, read_response
from tabular.formula.levels import lookalikes
from tabular.formula.names import Aliases
from tabular.formula.terms import Block, Term, expand, full_rank_blocks, split_sides
from tabular.limits import Limits
from tabular.messages import InputError, Note, cell, listed
from tabular.spec import free_name

INTERCEPT = "Intercept"


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns rows into the design's columns, with the centres, bases and levels of the fit."""

    terms: list[str]
    groups: list[str]  # the formula's term behind each column: `region` for `region[T.west]`
    predictors: list[str]  # the data columns on the right-hand side
    factors: dict[str, Factor]
    blocks: list[Block]
    limits: Limits

    @property
    def categories(self) -> frozenset[str]:
        """The data columns that are taken as categories."""
        return frozenset(
            factor.column for factor in self.factors.values() if isinstance(factor, Categories)
        )

    @property
    def products(self) -> list[dict[str, int]]:
        """For each term, the column that it takes from each factor, counting every level."""
        return [
            dict(zip(block.factors, positions, strict=True))
            for block in self.blocks
            for positions in itertools.product(
                *(
                    range(key in block.reduced, len(self.factors[key].labels(reduced=False)))
                    for key in block.factors
                )
            )
        ]

    def apply(self, frame: pd.DataFrame) -> Array:
        if absent := [name for name in self.predictors if name not in frame.columns]:
            raise InputError(f"The new rows lack {listed(absent)}. Add each as a column.")
        for name in self.predictors:
            if (blank := frame[name].isna().to_numpy()).any():
                raise InputError(
                    f"There is no value in {cell(name, int(blank.argmax()))}. "
                    "Fill it in, or leave the row out."
                )
        return self.encode(Columns(frame, np.arange(len(frame))))

    def encode(self, columns: Columns) -> Array:
        shape = len(columns.rows), len(self.terms)
        self.limits.check("max_memory_bytes", 8 * math.prod(shape), "Use fewer rows or terms.")
        matrix = np.empty(shape)
        with np.errstate(all="ignore"):
            products = (parts for block in self.blocks for parts in self._parts(block, columns))
            for index, parts in enumerate(products):
                matrix[:, index] = values = math.prod(parts, start=np.ones(len(matrix)))
                if not np.isfinite(values).all():
                    raise InputError(
                        f"The term {self.terms[index]!r} is too large to compute in data row "
                        f"{columns.rows[np.isfinite(values).argmin()] + 1}. Rescale its columns."
                    )
        return matrix

    def _parts(self, block: Block, columns: Columns) -> "itertools.product[tuple[Array, ...]]":
        return itertools.product(
            *(self.factors[key].encode(columns, key in block.reduced).T for key in block.factors)
        )


@dataclass(frozen=True, eq=False)
class Design:
    encoder: Encoder  # small: keep this alone to predict without holding the data
    matrix: Array  # (rows, terms) float64
    response: Array | None
    response_name: str | None
    rows: Array  # the positions of the rows kept
    variables: list[str]  # the data columns used, on either side
    notes: list[Note]
    data: pd.DataFrame  # those columns, on those rows

    @property
    def columns(self) -> Columns:
        return Columns(self.data, np.arange(len(self.data)))

    @property
    def terms(self) -> list[str]:
        return self.encoder.terms

    def apply(self, frame: pd.DataFrame) -> Array:
        """The matrix of new rows, which need no response."""
        return self.encoder.apply(frame)


def build_design(
    formula: str, frame: pd.DataFrame, limits: Limits, *, response: bool, names: Sequence[str] = ()
) -> Design:
    """Apply `y ~ terms`, or the terms alone if not `response`, to the frame's complete rows.

    `names` are the data's columns, if the frame lacks some that the terms do not need.
    """
    aliases = Aliases(names or frame.columns)
    left, right = split_sides(formula, aliases, response=response)
    terms = expand(right)
    limits.check("max_coefficients", len(terms), "Use fewer terms.")
    keys = list(dict.fromkeys(itertools.chain(*terms)))
    variables = aliases.used(" ".join([left, *keys]))
    rows, notes = _complete_rows(frame, variables)
    columns = Columns(frame, rows)
    outcome = read_response(left, aliases) if response else None
    factors = {key: read_factor(key, aliases, columns) for key in keys}
    notes += _lookalike_notes(factors.values())
    encoder = _encoder(terms, factors, aliases.used(" ".join(keys)), limits)
    notes += _code_notes(encoder, frame)
    values = outcome.expression.values(columns) if outcome else None
    name = outcome.name if outcome else None
    data = columns.kept(variables)
    return Design(encoder, encoder.encode(columns), values, name, rows, variables, notes, data)


def _complete_rows(frame: pd.DataFrame, variables: list[str]) -> tuple[Array, list[Note]]:
    complete = np.ones(len(frame), dtype=bool)
    gapped = []
    for name in variables:
        if not (present := frame[name].notna().to_numpy()).all():
            complete &= present
            gapped.append(name)
    rows = np.flatnonzero(complete)
    if not len(rows):
        raise InputError(
            f"No row has a value in all of {listed(gapped or variables)}. "
            "Fill in the blanks, or leave such columns out of the formula."
        )
    message = (
        f"{len(frame) - len(rows):,} of {len(frame):,} rows are left out "
        f"for a missing value in {listed(gapped)}."
    )
    return rows, [Note(code="missing_rows", message=message)] if gapped else []


def _lookalike_notes(factors: Iterable[Factor]) -> Iterator[Note]:
    for factor in factors:
        if isinstance(factor, Categories) and (alike := lookalikes(factor.levels)):
            yield Note(
                code="similar_categories",
                message=f"{listed(alike)} in column {factor.column!r} are separate categories. "
                "If they mean the same, spell them the same.",
            )


def _code_notes(encoder: Encoder, frame: pd.DataFrame) -> list[Note]:
    texts = [name for name in encoder.predictors if frame[name].dtype == "str"]
    names = [name for name in texts if name not in encoder.categories]
    message = f"The text in {listed(names)} is used as numbers. For categories, put it in C()."
    return [Note(code="text_as_numbers", message=message)] if names else []


def _encoder(
    terms: list[Term], factors: dict[str, Factor], predictors: list[str], limits: Limits
) -> Encoder:
    categories = {key for key, factor in factors.items() if isinstance(factor, Categories)}
    _check_width(terms, factors, categories, limits)
    blocks = full_rank_blocks(terms, categories)
    names: list[str] = []
    groups = []
    for block in blocks:
        labels = (factors[key].labels(key in block.reduced) for key in block.factors)
        for parts in itertools.product(*labels):
            names.append(free_name(":".join(parts) or INTERCEPT, names))
            group = ":".join(factors[key].name for key in block.term)
            groups.append(free_name(group, [INTERCEPT]) if group else INTERCEPT)
    return Encoder(names, groups, predictors, factors, blocks, limits)


def _check_width(
    terms: list[Term], factors: dict[str, Factor], categories: set[str], limits: Limits
) -> None:
    """Count the columns before any is made: a term spans each subset of its categories."""
    widths = {key: len(factor.labels(reduced=True)) for key, factor in factors.items()}
    spanned: set[frozenset[str]] = set()
    count = 0
    for term in terms:
        choices = ([(key,), ()] if key in categories else [(key,)] for key in term)
        span = {frozenset(itertools.chain(*keys)) for keys in itertools.product(*choices)}
        count += sum(math.prod(widths[key] for key in keys) for keys in span - spanned)
        spanned |= span
        name = ":".join(factors[key].name for key in term)
        limits.check("max_coefficients", count, f"Leave out {name!r}, or merge its categories.")
