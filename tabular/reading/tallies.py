"""Whether rows hold the sums, means and the like of other rows."""

from collections.abc import Iterable

import numpy as np

from sampler.protocol import Array
from tabular.reading.cells import Cells, numbers_of

_SAMPLE = 10_000
_FEWEST_TERMS = 3
_LEAST_TELLING_SUM = 25  # of whole numbers, where other columns don't add up


def are_subtotals(columns: Iterable[Cells], is_labelled: Array) -> bool:
    """Whether in some column each labelled row sums the group above it, the one below, or all."""
    return any(_agree_by_group(numbers_of(cells), is_labelled, False) for cells in columns)


def are_group_means(columns: Iterable[Cells], is_labelled: Array) -> bool:
    """A row equals a mean by chance far more often than a sum, so most columns must agree."""
    filled = (values for values in map(numbers_of, columns) if _has_numbers(values[is_labelled]))
    return _is_majority([_agree_by_group(values, is_labelled, True) for values in filled])


def _agree_by_group(values: Array, is_labelled: Array, are_means: bool) -> bool:
    groups, claimed = np.cumsum(is_labelled), values[is_labelled]
    is_term = ~is_labelled & ~np.isnan(values)
    sums, counts = np.bincount(groups, np.where(is_term, values, 0)), np.bincount(groups, is_term)
    each, whole = (sums / counts, sums.sum() / counts.sum()) if are_means else (sums, sums.sum())
    agrees = _agree(claimed, each[:-1]) | _agree(claimed, each[1:]) | _agree(claimed, whole)
    if not agrees.all() or np.bincount(groups, is_term & (values != 0)).max() < _FEWEST_TERMS:
        return False
    return not np.isin(claimed, values[is_term]).all() if are_means else np.abs(claimed).max() > 1


def holds_statistics(columns: Iterable[Cells], start: int, rows: Array) -> bool:
    """Whether one of `rows` is mostly sums, means, sds or counts of the rows before `start`."""
    verdicts: list[list[bool]] = [[] for _ in rows]
    for values in map(numbers_of, columns):
        data = values[:start][~np.isnan(values[:start])].astype(float)
        if len(data) >= _FEWEST_TERMS and data.min() < data.max():
            statistics = np.array([data.sum(), data.mean(), data.std(ddof=1), len(data)])
            for verdict, claimed in zip(verdicts, values[rows].tolist(), strict=True):
                verdict += [_is_rounded_from(claimed, statistics)] if np.isfinite(claimed) else []
    return any(map(_is_majority, verdicts))


def _is_rounded_from(claimed: float, statistics: Array) -> bool:
    """A rating of 3 is no sign of a mean of 3.2."""
    decimals = len(np.format_float_positional(claimed).partition(".")[2])
    rounding = 0.5 * 10.0**-decimals if decimals or abs(claimed) >= 100 else 0
    return bool(np.isclose(statistics, claimed, rtol=1e-6, atol=rounding).any())


def count_sums(columns: Iterable[Cells], row: int) -> int:
    """In how many columns this row is the sum of all others, by more than chance."""
    sums, clear_sums, needed = 0, 0, 1.0
    for position, cells in enumerate(columns):
        claimed = float(numbers_of(cells[row : row + 1])[0])
        if not np.isfinite(claimed):
            continue
        # In a long column, a sum stands out from any sample.
        may_be_sum = len(cells) <= _SAMPLE or abs(claimed) > _largest(numbers_of(cells[1:_SAMPLE]))
        terms = np.delete(numbers_of(cells), row) if may_be_sum else np.empty(0)
        # The terms may be rounded. But each of 1, 2, 4, 8, ... is nearly the sum of those before.
        rounding = 1e-3 if abs(claimed) > 2.5 * _largest(terms) else 1e-6
        if not (may_be_sum and _agree(claimed, np.nansum(terms), rounding)):
            needed = np.inf if position else 3  # the first column may hold ids
        elif abs(claimed) > 1 and np.count_nonzero(terms) >= _FEWEST_TERMS:
            sums += 1
            is_precise = abs(claimed) >= _LEAST_TELLING_SUM or not claimed.is_integer()
            clear_sums += is_precise and abs(claimed) > _largest(terms)
    return sums if sums >= needed else clear_sums


def _largest(values: Array) -> float:
    return float(np.fmax.reduce(np.abs(values, dtype=float), initial=0))


def _has_numbers(values: Array) -> bool:
    return not np.isnan(values).all()


def _is_majority(verdicts: list[bool]) -> bool:
    return 2 * sum(verdicts) > len(verdicts)


def _agree(claimed: "Array | float", exact: "Array | float", rounding: float = 1e-6) -> Array:
    agrees: Array = np.abs(np.subtract(exact, claimed)) <= rounding * np.abs(claimed, dtype=float)
    return agrees
