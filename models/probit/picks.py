"""Answers that list what was picked: joined in one cell, or one row per pick."""

import heapq
import itertools
import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np
import pandas as pd

from models.probit.answers import Answers, Vocabulary, require_columns
from models.probit.pick_cells import Options, as_written, refuse_merged_ids
from models.probit.spec import JoinedItems, LongItems
from sampler.probit.posterior import MISSING
from sampler.protocol import Array
from tabular.limits import Limits
from tabular.messages import InputError, Note, cell, listed
from tabular.reading.dataset import Caveats
from tabular.reading.markers import PROGRAM_BLANKS, option_key
from tabular.reading.options import NONE

_HOW_TO_CHOOSE = "List the ones to fit in `items.options`; the others then count as write-ins."
_MOST_ONE_OFFS = 50


class Picks(NamedTuple):
    """Every pick in the data, with each respondent's picks together and in their order."""

    respondent: Array
    option: Array  # positions in `names`
    names: list[str]
    respondent_count: int
    are_blanks_declared: bool


def number_respondents(frame: pd.DataFrame, items: LongItems, sort: bool) -> Array:
    """Whose pick each row is. With `sort`, rows that are not grouped by id go in the ids' order."""
    require_columns(frame, [items.id], "items.id")
    cells = frame[items.id]
    is_numeric = pd.api.types.is_numeric_dtype(cells)
    respondents, ids = (cells if is_numeric else cells.astype("str")).factorize()
    if (respondents < 0).any():
        raise InputError(
            f"The id in {cell(items.id, int(np.argmin(respondents)))} is blank. "
            "Fill in whose pick it is, or remove the row."
        )
    refuse_merged_ids(pd.Index(ids), items.id)
    if sort and (np.diff(respondents) < 0).any():
        # Shorter texts first, so that r2 comes before r10.
        keys = pd.Series(ids)
        order = np.lexsort((keys, keys.str.len())) if keys.dtype == "str" else np.argsort(keys)
        ranks: Array = np.argsort(np.asarray(order))
        return ranks.take(respondents)
    return respondents


def find_picks(
    items: JoinedItems | LongItems, frame: pd.DataFrame, respondents: Array, is_new: bool = False
) -> Picks:
    """Each different cell is taken apart once, however many rows hold it."""
    require_columns(frame, [items.column], "items.column")
    cell_of_row, cells = frame[items.column].factorize()
    options, texts = Options(items), as_written(pd.Index(cells), items)
    if is_new and isinstance(items, JoinedItems) and ";" not in "".join(items.options or []):
        texts = [text.replace(";", items.separator) for text in texts]  # from arrays of picks
    found = [*options.find_all(texts), []]  # blanks are at -1
    sizes = np.array([len(positions) for positions in found])
    flat = np.array([position for positions in found for position in positions], np.intp)

    rows = np.argsort(respondents, kind="stable")
    row_sizes = sizes[cell_of_row[rows]]
    shifts = np.cumsum(sizes)[cell_of_row[rows]] - np.cumsum(row_sizes)
    option = flat[np.repeat(shifts, row_sizes) + np.arange(row_sizes.sum())]
    count = int(respondents.max(initial=-1)) + 1
    caveats, respondent = Caveats.of(frame), np.repeat(respondents[rows], row_sizes)
    has_other_blanks = (cell_of_row < 0).any() and items.column not in caveats.declared_blanks
    are_declared = bool(caveats.declared) and not has_other_blanks
    picks = Picks(respondent, option, options.names, count, are_declared)
    picks = _without_blanks(picks, len(items.options or []), caveats.declared)
    codes = [name for name in picks.names if re.fullmatch("-9+", name)]
    if codes and items.options is None and NONE not in caveats.missing:
        raise InputError(
            f"The pick {codes[0]} in column {items.column!r} looks like a code for no answer. Send "
            f"the data again with the reading option `missing` set to {codes[0]}, or list the "
            "items in `items.options`."
        )
    return picks


def _without_blanks(picks: Picks, listed_count: int, missing: list[str]) -> Picks:
    """What `missing` lists is no option. Nor is R's `NA`, unless it comes with other picks."""
    declared = set(map(option_key, missing))
    is_declared = np.array([option_key(name) in declared for name in picks.names], bool)
    is_kept = np.array([name not in PROGRAM_BLANKS for name in picks.names], bool) & ~is_declared
    is_kept[:listed_count], is_declared[:listed_count] = True, False
    if is_kept.all():
        return picks
    is_kept[picks.option[np.bincount(picks.respondent)[picks.respondent] > 1]] = True
    is_kept &= ~is_declared
    stays = is_kept[picks.option]
    return picks._replace(
        respondent=picks.respondent[stays],
        option=(np.cumsum(is_kept) - 1)[picks.option[stays]],
        names=list(itertools.compress(picks.names, is_kept)),
    )


def read_picks(items: JoinedItems | LongItems, picks: Picks, limits: Limits) -> Answers:
    """Whatever a respondent did not pick is a no, unless they picked nothing at all."""
    times = np.bincount(picks.option, minlength=len(picks.names))
    limits.check("max_items", len(items.options or picks.names), _HOW_TO_CHOOSE)
    if isinstance(items, JoinedItems):
        _check_separator(items, picks.names, times)
    if items.options is None:
        _check_found_options(items, picks.names, times)
    order = list(range(len(items.options))) if items.options else _questionnaire_order(picks)
    names = [picks.names[position] for position in order]
    limits.check("max_name_length", max(map(len, names)), _HOW_TO_CHOOSE)
    limits.check("max_memory_bytes", picks.respondent_count * len(names), _HOW_TO_CHOOSE)

    codes = np.full((picks.respondent_count, len(names)), MISSING, np.int8)
    codes[np.bincount(picks.respondent, minlength=len(codes)) > 0] = 0
    is_listed = picks.option < len(names)
    codes[picks.respondent[is_listed], np.argsort(order)[picks.option[is_listed]]] = 1

    write_ins = Counter(dict(zip(picks.names[len(names) :], times[len(names) :], strict=True)))
    columns = [items.id, items.column] if isinstance(items, LongItems) else [items.column]
    form = items.model_copy(update={"options": names})
    notes, others = _write_in_notes(write_ins), frozenset(map(option_key, write_ins))
    vocabulary = Vocabulary({}, others)
    return Answers(names, codes, form, columns, notes, vocabulary, picks.are_blanks_declared)


def _check_separator(items: JoinedItems, names: list[str], times: Array) -> None:
    known, listed_count = set(items.options or names), len(items.options or [])
    for other in ";,|\n":
        joined = [
            position
            for position, name in enumerate(names[listed_count:], listed_count)
            if other in name and set(map(str.strip, name.split(other))) <= known
        ]
        if not joined:
            continue
        place = f"{names[joined[0]]!r} in column {items.column!r}"
        if times[joined].sum() > times.sum() / 100:
            raise InputError(
                f"{place} looks like several picks. Set `items.separator` to {other!r}; if it is "
                "one option, list it in `items.options`."
            )
        if not items.options:
            raise InputError(f"{place} looks like a write-in, and not an item. {_HOW_TO_CHOOSE}")


def _check_found_options(items: JoinedItems | LongItems, names: list[str], times: Array) -> None:
    if not names:
        raise InputError(f"Column {items.column!r} is empty. Name the column with the picks.")
    if isinstance(items, LongItems):
        return
    opened = [name for name in names if name.count("(") > name.count(")")]
    if opened and any(name.count("(") < name.count(")") for name in names):
        raise InputError(
            f"{opened[0]!r} in column {items.column!r} looks like half of an option that holds "
            "the separator. List the options in `items.options`."
        )
    one_offs = [name for name, count in zip(names, times, strict=True) if count == 1]
    if len(one_offs) > max(_MOST_ONE_OFFS, len(names) / 2):
        raise InputError(
            f"{len(one_offs):,} of the {len(names):,} options in column {items.column!r} occur "
            f"once, such as {listed(one_offs[:3])}: too many to be items. {_HOW_TO_CHOOSE}"
        )


def _questionnaire_order(picks: Picks) -> list[int]:
    """Exports list picks in the options' order. Recover it, or else go by first appearance."""
    size = len(picks.names)
    follows = np.zeros((size, size), bool)
    is_same_respondent = np.diff(picks.respondent) == 0
    follows[picks.option[1:][is_same_respondent], picks.option[:-1][is_same_respondent]] = True
    np.fill_diagonal(follows, False)
    sorter = TopologicalSorter({at: np.flatnonzero(row).tolist() for at, row in enumerate(follows)})
    try:
        sorter.prepare()
    except CycleError:
        return list(range(size))
    order: list[int] = []
    ready: list[int] = []
    while sorter.is_active():
        for position in sorter.get_ready():
            heapq.heappush(ready, position)
        order.append(heapq.heappop(ready))
        sorter.done(order[-1])
    return order


def _write_in_notes(write_ins: Counter[str]) -> list[Note]:
    if not write_ins:
        return []
    commonest = [name for name, _ in write_ins.most_common()]
    message = (
        f"Left out picks that are not among the options ({write_ins.total():,} in all): "
        f"{listed(commonest, 5)}."
    )
    return [Note(code="write_ins", message=message)]
