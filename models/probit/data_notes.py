"""Notes on data that can be fitted, but where the prior decides part of the answer."""

from collections.abc import Iterator

import numpy as np

from sampler.probit.pairs import cross_tables
from sampler.probit.posterior import MISSING
from sampler.protocol import Array
from tabular.messages import Note, listed

_SCREENING_ROWS = 500
_MOST_SHOWN = 5


def item_notes(items: list[str], answers: Array) -> Iterator[Note]:
    both, first_only, neither = cross_tables(answers)
    together = both + first_only + first_only.T + neither
    is_pair = np.triu(np.ones_like(both, bool), 1)
    agree, disagree = both + neither, first_only + first_only.T
    is_duplicate = (disagree == 0) & (both > 0) & (neither > 0)
    is_mirrored = (agree == 0) & (first_only > 0) & (first_only.T > 0)

    # An empty cell says something only if chance would have filled it, among so many pairs.
    surprising = 3 + np.log(max(is_pair.sum(), 1))
    picked, rows = both + first_only, np.maximum(together, 1)
    is_nested = (first_only == 0) & (picked * (together - picked.T) / rows >= surprising)
    is_nested &= disagree > 0

    extreme = "The correlation is then near {}, and the prior decides how near."
    findings = {
        "duplicate_items": (
            is_duplicate & is_pair,
            "{} and {} have the same answers",
            f"{extreme.format(1)} Consider fitting only one of them.",
        ),
        "mirrored_items": (
            is_mirrored & is_pair,
            "{} and {} have opposite answers",
            f"{extreme.format(-1)} Consider fitting only one of them.",
        ),
        "nested_items": (is_nested, "{} is never picked without {}", extreme.format(1)),
        "never_answered_together": (
            (together == 0) & is_pair,
            "{} and {} are never answered on the same row",
            "Only the prior and the other items speak to their correlation.",
        ),
    }
    for code, (found, wording, consequence) in findings.items():
        pairs = [wording.format(repr(items[a]), repr(items[b])) for a, b in np.argwhere(found)]
        if pairs:
            yield Note(code=code, message=f"{_some(pairs)}. {consequence}")

    others = ~np.eye(len(items), dtype=bool) & ~is_mirrored
    expected_both = (picked * picked.T / rows * others).sum(axis=1)
    is_exclusive = ((both * others).sum(axis=1) == 0) & (expected_both >= 3 + np.log(len(items)))
    if is_exclusive.any():
        yield Note(
            code="exclusive_items",
            message="Never picked with any other item, like a 'none of these' option: "
            f"{listed([items[at] for at in np.flatnonzero(is_exclusive)])}. Such an item's "
            "negative correlations come from the question's wording; consider leaving it out.",
        )


def covariate_notes(
    items: list[str], answers: Array, terms: list[str], covariates: Array, design: Array
) -> Iterator[Note]:
    separations = [
        f"{term} separates {items[item]!r}"
        for term, values in _directions(terms, covariates)
        for item in _separated_items(values, answers)
    ]
    if separations:
        yield Note(
            code="separation",
            message=f"{_some(separations)}. The yeses and noes don't overlap along such a term, "
            "so the data bounds its coefficient on one side only, and the prior decides the other.",
        )
    eigenvalues, vectors = np.linalg.eigh(design.T @ design / len(design))
    is_tied = (np.abs(vectors[:, eigenvalues < 1e-10]) > 1e-4).any(axis=1)
    if is_tied.any():
        yield Note(
            code="collinear_terms",
            message=f"The terms {listed([terms[at] for at in np.flatnonzero(is_tied)])} are "
            "collinear, so only the prior tells their coefficients apart. Remove one of them.",
        )


def _directions(terms: list[str], covariates: Array) -> Iterator[tuple[str, Array]]:
    """Each term, and each category's baseline level, which has no term of its own."""
    levels: dict[str, list[int]] = {}
    for position, term in enumerate(terms):
        yield repr(term), covariates[:, position]
        if "[T." in term and ":" not in term:
            levels.setdefault(term.partition("[T.")[0], []).append(position)
    for category, positions in levels.items():
        if len(positions) > 1:
            yield f"the baseline level of {category!r}", covariates[:, positions].sum(axis=1)


def _separated_items(values: Array, answers: Array) -> list[int]:
    """A few hundred rows show an overlap for most items; only the others need all rows."""
    if values.min() == values.max():
        return []
    few = slice(None, None, max(len(values) // _SCREENING_ROWS, 1))
    candidates = np.flatnonzero(~_overlap(values[few], answers[few]))
    return [
        item
        for item in candidates.tolist()
        if not _overlap(values, answers[:, [item]])[0]
        and np.ptp(values[answers[:, item] != MISSING]) > 0
    ]


def _overlap(values: Array, answers: Array) -> Array:
    def exceeds(first: int, second: int) -> Array:
        highest = np.where(answers == first, values[:, None], -np.inf).max(axis=0)
        lowest = np.where(answers == second, values[:, None], np.inf).min(axis=0)
        return np.asarray(highest > lowest)

    overlap: Array = exceeds(1, 0) & exceeds(0, 1)
    return overlap


def _some(findings: list[str]) -> str:
    more = len(findings) - _MOST_SHOWN
    text = "; ".join(findings[:_MOST_SHOWN]) + (f"; and {more:,} more such" if more > 0 else "")
    return text[:1].upper() + text[1:]
