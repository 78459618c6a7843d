"""Codes that look like numbers, and would be spoilt if they were read as such."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sampler.protocol import Array
from tabular.reading.numbers import matches

_EXACT_DIGITS = 15  # of a float


def telling_codes(texts: pa.Array, values: Array) -> Array:
    """Which of these different, plainly written numbers show that their column holds codes.

    Those are 007, ids too long for a float, and 1.10 beside 1.1. A negative fraction marks a
    column of quantities, but -99 may be a code for no answer.
    """
    is_fraction = values > np.floor(values)
    if (values[is_fraction] < 0).any():
        return np.zeros(len(texts), bool)
    is_telling = matches(texts, r"^0\d" if is_fraction.any() else r"^0\d|^[-+]?\d{16,}$")
    lengths = pc.binary_length(texts).fill_null(0).to_numpy()
    is_twin = _come_again(values, is_fraction & (lengths <= _EXACT_DIGITS), lengths)
    if is_twin.any() and not matches(texts, "[eE+]").any():
        is_telling |= is_twin & matches(texts, r"^\d.*0$")
    return is_telling


def _come_again(values: Array, is_eligible: Array, lengths: Array) -> Array:
    """Which eligible values are also written with another number of digits."""
    if not is_eligible.any():
        return is_eligible
    order = np.flatnonzero(is_eligible)[np.argsort(values[is_eligible])]
    differs = (np.diff(values[order]) == 0) & (np.diff(lengths[order]) != 0)
    return is_eligible & np.isin(values, values[order[1:][differs]])
