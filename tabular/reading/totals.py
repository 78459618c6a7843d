"""Rows that sum up others. A label such as `Total` may be a brand's, so it proves nothing."""

import re

import numpy as np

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
    """Flags for the rows that stand out by their label or place, and may restate the others."""
    found, is_named = np.zeros((2, len(body)), bool)
    if len(body) < 2:
        return found
    for column in range(body.width)[body.start :][:_LABEL_COLUMNS]:
        hinted = np.flatnonzero(matches(body.table[column], _HINT))
        texts = body.table[column].take(hinted)
        is_lone = ~texts.to_pandas().duplicated(keep=False).to_numpy()  # a category recurs
        is_named[hinted[is_lone]] = True
        for position in hinted[is_lone & matches(texts, _LABEL)][:_LAST_ROWS]:
            row = body.row(position)
            found[position] |= not any(row[:column]) and "number" in map(kind_of, row)
        for words in (_SUM, _MEAN):
            labelled = hinted[matches(texts, rf"(?i)\b({words})\b")]
            votes = _agreement(body, labelled, only_sums=words == _SUM)
            found[labelled] |= (2 * (votes > 0).sum(1) > len(labelled)).any()
    # Statistics come in a block at the end, and one row of it may show what the others are.
    named = len(body) - int(is_named[::-1].argmin())
    last = np.arange(len(body))[min(named, end_of_ids := _end_of_ids(body)) :][-_LAST_ROWS:]
    votes = _agreement(body, last)
    if len(shown := last[found[last] | ((votes > 0).any(0) & (votes.sum(0) >= 0))]):
        found[min(named, shown[0]) :] = True
    # Checkboxes and formulas are often filled down past the last id, and show FALSE or 0 there.
    if all(are_among(cells.drop_null(), ["0", "false"]).all() for cells in body.table[end_of_ids:]):
        found[end_of_ids:] = True
    found[_end_of_numbers(body) :] = True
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
    is_sum = np.isfinite(claimed) and np.isclose(terms.sum(), claimed, rounding, atol=0)
    return int(np.sum(np.abs(terms) > 1e-9 * abs(claimed))) if is_sum else None


def _holds_sums(body: Body, end: int) -> bool:
    """Small whole numbers often add up by chance, so they must do so in two columns."""
    row = body.row(end)
    claims = (at for at in _number_columns(body) if row[at] not in ("", "0", "1"))
    sums = [row[at] for at in claims if (_terms_summed(body, at, end) or 0) > 2]
    return len(sums) > 1 or any(not re.fullmatch(r"-?[12]?\d", text) for text in sums)


def _agreement(body: Body, suspects: Array, only_sums: bool = False) -> Array:
    """By column and suspect row: 1 for a statistic of the other rows, -1 for any other number.

    That is a sum or mean of the run above, the run below or all, or else the sd or count of all.
    """
    is_suspect = np.bincount(suspects, minlength=len(body)) > 0
    runs, votes = np.cumsum(is_suspect), [np.zeros(len(suspects))]
    for values in map(body.values, _number_columns(body) if len(suspects) else []):
        is_term = ~is_suspect & np.isfinite(values)
        claimed, data, terms = values[suspects], values[is_term], np.where(is_term, values, 0)
        if np.count_nonzero(data) > 1:
            sums = np.where(np.bincount(runs, terms != 0) > 1, np.bincount(runs, terms), np.nan)
            means, known = sums / np.bincount(runs, is_term), [sums[:-1], sums[1:], data.sum()]
            # A rating of 3 among others is no sign of a mean.
            if not only_sums and len(data) > 2 and not np.isin(claimed, data).all():
                known += [means[:-1], means[1:], data.mean(), data.std(ddof=1), len(data)]
            agrees = np.isclose(np.broadcast_arrays(*known), claimed, 1e-6, _rounding(claimed))
            votes.append(np.where(agrees.any(0) & claimed.any(), 1, -1) * np.isfinite(claimed))
    return np.array(votes)


def _rounding(values: Array) -> Array:
    """Half a unit in the last place. Small whole numbers are taken as exact."""
    places = np.argmax([np.round(values, count) == values for count in range(7)], axis=0)
    return np.where((places > 0) | (abs(values) >= 100) & (values % 1 == 0), 0.5 / 10**places, 0)


def _end_of_ids(body: Body) -> int:
    """Where last rows begin that lack the id which all others have."""
    end = int(len(body) - body.table[body.start].null_count)
    ids = body.table[body.start][:end]
    has_ids = end < len(body) and not ids.null_count and end == len(ids.unique()) > 2
    return end if has_ids else len(body)


def _end_of_numbers(body: Body) -> int:
    """Where last rows begin that start with a word, below rows that all start with a number."""
    cells = body.table[body.start]
    if body.shape.used == 1 or body.shape.kinds[body.start] != "number" or cells.null_count:
        return len(body)
    is_word = np.isnan(body.values(body.start, slice(-1000, None)))[::-1]
    words = int(is_word.argmin())
    is_usual = is_word[words:].any() or kind_of(cells[-1].as_py()) == "blank"
    return len(body) if is_usual else len(body) - words
