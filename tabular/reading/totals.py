"""Rows that sum up others. A label such as `Total` may be a brand's, so it proves nothing."""

import re

import numpy as np
import pyarrow.compute as pc

from sampler.protocol import Array
from tabular.reading.body import Body
from tabular.reading.markers import kind_of
from tabular.reading.numbers import matches
from tabular.reading.texts import are_among

_SUM = r"(sub-?)?total(s|es?)?|totaal|sum(s|a)?|somme|\w*summe|(ins)?gesamt|\w*ergebnis|overall"
_MEAN = r"means?|averages?|avg|mittelwert|durchschnitt|moyenne|promedio|gemiddelde"
_OTHER = r"median|variance|standardabweichung|(standard |std?\.? ?)(dev\.?|deviation|error)"
_TOTAL = rf"(?i)^((grand|column) )?({_SUM})[.:]?$"
_LABEL = rf"(?i)^((grand|column) )?({_SUM}|{_MEAN}|{_OTHER})[.:]?$"
# These may as well be a name, a state or a category.
_SHORT = r"n|count|s\.?d|sem?|std|var|m(in|ax)(imum)?|all|range|cv|q[13]"
_HINT = rf"(?i)\b({_SUM}|{_MEAN}|{_OTHER})\b|^({_SHORT})\b|^(\d\d ?)?%"

_FEWEST_ROWS = 6  # with fewer, a row may well equal the others' sum by chance
_LABEL_COLUMNS, _NUMBER_COLUMNS, _LAST_ROWS = 3, 30, 10


@np.errstate(all="ignore")
def ends_in_total(body: Body) -> bool:
    """Whether the last row says no more than `Total`, and each of its numbers is a column's sum."""
    row = body.row(-1) if len(body) > 2 else []
    words = [text for text in row if kind_of(text) in ("text", "answer")]
    if not all(re.match(_TOTAL, word) for word in words):
        return False
    terms = []
    for at in (at for at, text in enumerate(row) if kind_of(text) == "number"):
        if (count := _terms_summed(body, at, -1)) is None:
            return False
        terms.append(count)
    if words:
        return max(terms, default=0) > 1
    return len(body) >= _FEWEST_ROWS and sum(count > 2 for count in terms) > 1


@np.errstate(all="ignore")
def possible_summaries(body: Body) -> Array:
    """Flags for the rows whose labels or numbers suggest a total, a mean or the like."""
    found = np.zeros(len(body), bool)
    if len(body) > 1:
        for column in range(body.width)[body.start :][:_LABEL_COLUMNS]:
            found |= _labelled(body, column)
        found[_start_of_last_block(body) :] = True
    for end in (0, -1) if len(body) >= _FEWEST_ROWS else ():
        found[end] |= _holds_sums(body, end)
    return found


def _number_columns(body: Body) -> list[int]:
    kinds = body.shape.kinds[: body.width]
    return [at for at, kind in enumerate(kinds) if kind == "number"][:_NUMBER_COLUMNS]


def _terms_summed(body: Body, column: int, end: int) -> int | None:
    """How many terms that matter add up to the first or last cell. None if they don't."""
    claimed = body.values(column, slice(end, end + 1 or None))[0]
    if len(body) > 1000 and (np.abs(body.values(column, slice(1, 200))) > abs(claimed)).any():
        return None  # a long column's sum stands out from any sample, which spares reading it
    terms = np.nan_to_num(np.delete(body.values(column), end), posinf=np.nan, neginf=np.nan)
    # The terms may be rounded. But each of 1, 2, 4, 8, ... is nearly the sum of those before.
    rounding = 1e-3 if abs(claimed) / 2.5 > np.abs(terms).max() else 1e-9
    counts = np.abs(terms) > 1e-9 * abs(claimed)
    return int(counts.sum()) if _agree(claimed, terms.sum(), rounding) else None


def _holds_sums(body: Body, end: int) -> bool:
    """Small whole numbers often add up by chance, so they must do so in two columns."""
    row = body.row(end)
    claims = (at for at in _number_columns(body) if row[at] not in ("", "0", "1"))
    sums = [row[at] for at in claims if (_terms_summed(body, at, end) or 0) > 2]
    return len(sums) > 1 or any(not re.fullmatch(r"-?[12]?\d", text) for text in sums)


def _labelled(body: Body, column: int) -> Array:
    """A row that starts with a label found nowhere else, and those that sum up their groups."""
    cells, found = body.table[column], np.zeros(len(body), bool)
    hinted = np.flatnonzero(matches(cells, _HINT))
    texts = cells.take(hinted).combine_chunks()
    counts = pc.value_counts(texts.filter(matches(texts, _LABEL))).to_pylist()
    for text in [each["values"] for each in counts if each["counts"] == 1][:_LAST_ROWS]:
        row = body.row(position := pc.index(cells, text).as_py())
        found[position] = not any(row[:column]) and "number" in map(kind_of, row)
    for words in (_SUM, _MEAN):
        is_labelled = np.zeros(len(body), bool)
        is_labelled[hinted] = matches(texts, rf"(?i)\b({words})\b")
        columns = map(body.values, _number_columns(body) if is_labelled.any() else [])
        if any(_sum_up_groups(values, is_labelled, words == _MEAN) for values in columns):
            found |= is_labelled
    return found


def _sum_up_groups(values: Array, is_labelled: Array, are_means: bool) -> bool:
    """Whether most labelled rows sum up the rows above them, those below, or all."""
    groups, claimed = np.cumsum(is_labelled), values[is_labelled]
    is_term = ~is_labelled & ~np.isnan(values)
    terms = np.where(is_term, values, 0)
    sums, counts = np.bincount(groups, terms), np.bincount(groups, is_term)
    each, whole = (sums / counts, sums.sum() / counts.sum()) if are_means else (sums, sums.sum())
    # Neither one term nor a value that never changes shows anything.
    each[np.bincount(groups, terms != 0) < 2] = np.nan
    agrees = _agree(claimed, each[:-1]) | _agree(claimed, each[1:]) | _agree(claimed, whole)
    is_new = not np.isin(claimed, values[is_term]).all() if are_means else claimed.any()
    return bool(agrees.mean() > 0.5 and is_new and np.count_nonzero(terms) > 1)


def _start_of_last_block(body: Body) -> int:
    """Where last rows begin that lack the others' ids, or have statistics' names and values."""
    ids, size = body.table[body.start], len(body)
    end = int(size - ids.null_count)
    has_ids = end < size and not ids[:end].null_count and end == len(ids[:end].unique()) > 2
    # Checkboxes and formulas are often filled down past the last id, and show FALSE or 0 there.
    if has_ids and all(are_among(c.drop_null(), ["0", "false"]).all() for c in body.table[end:]):
        return end
    first = size
    if body.shape.used > 1 and body.shape.kinds[body.start] == "number":
        is_word = np.isnan(body.values(body.start, slice(-1000, None)))[::-1]
        words = int(is_word.argmin())
        if not (ids.null_count or is_word[words:].any() or kind_of(ids[-1].as_py()) == "blank"):
            first -= words
    for start in range(size)[:0:-1][:_LAST_ROWS]:
        labels = body.row(start)[body.start :][:_LABEL_COLUMNS]
        if not ((has_ids and start >= end) or any(re.search(_HINT, text) for text in labels)):
            break
        columns = [body.values(at) for at in _number_columns(body)]
        if any(_holds_statistics(columns, start, at) for at in range(start, size)):
            first = min(first, start)
    return first


def _holds_statistics(columns: list[Array], start: int, position: int) -> bool:
    """Whether most of a row's numbers are sums, means, sds or counts of the rows before `start`."""
    verdicts = []
    for values in columns:
        data, claimed = values[:start][~np.isnan(values[:start])], values[position]
        if len(data) > 2 and data.min() < data.max() and np.isfinite(claimed):
            # A rating of 3 is no sign of a mean of 3.2.
            decimals = len(np.format_float_positional(claimed).partition(".")[2])
            rounding = 0.5 * 10.0**-decimals if decimals or abs(claimed) >= 100 else 0
            statistics = [data.sum(), data.mean(), data.std(ddof=1), len(data)]
            verdicts.append(np.isclose(statistics, claimed, rtol=1e-6, atol=rounding).any())
    return bool(2 * sum(verdicts) > len(verdicts))


def _agree(claimed: "Array | float", exact: "Array | float", rounding: float = 1e-6) -> Array:
    return np.asarray(np.isclose(exact, claimed, rounding, atol=0) & np.isfinite(claimed))
