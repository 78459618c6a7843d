"""Answers as any form of data gives them: their blanks, their respondents and their names."""

import difflib
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from models.probit.spec import Blanks, JoinedItems, LongItems
from models.probit.spellings import as_text, letters
from sampler.probit.posterior import MISSING
from sampler.protocol import Array
from tabular.formula.columns import as_numbers
from tabular.messages import InputError, Note, cell, listed


class Vocabulary(NamedTuple):
    """Plain texts that the data held beside yes, no and the items' names. New rows may too."""

    labels: dict[str, frozenset[str]]  # that tick an item
    write_ins: frozenset[str]  # picks that are not among the options


class Answers(NamedTuple):
    items: list[str]
    codes: Array  # (rows, items) int8: 1, 0, or MISSING for a blank
    form: list[str] | JoinedItems | LongItems  # the spec's `items`, filled in
    columns: list[str]  # those that were read
    notes: list[Note]
    vocabulary: Vocabulary
    are_blanks_declared: bool = False  # each was one of the reading option `missing`


def default_blanks(answers: Answers) -> Blanks:
    is_wide = isinstance(answers.form, list)
    if is_wide and (answers.codes == 0).any():
        _refuse_mixed_styles(answers)
        return "missing"
    unticked = np.flatnonzero(answers.codes.max(axis=1) == MISSING)
    if len(unticked) and answers.are_blanks_declared:
        return "no_if_answered"
    if len(unticked):
        raise InputError(
            f"The data holds picks but no explicit noes, and {len(unticked):,} of "
            f"{len(answers.codes):,} respondents picked nothing (the first is number "
            f'{unticked[0] + 1}). Set `blanks` to "no" if they answered none of these, or to '
            '"no_if_answered" if they skipped the question: the two give different rates.'
        )
    return "no"


def _refuse_mixed_styles(answers: Answers) -> None:
    """One yes/no question beside tick boxes would make every box an item that all had picked."""
    if answers.codes.min() > MISSING:
        return
    ticks, noes = tally(answers.codes)
    is_box = (noes == 0) & (ticks < len(answers.codes)) & (ticks > 0)
    if is_box.sum() > 1 and ticks[is_box].min() < 0.75 * len(answers.codes):
        boxes = [answers.items[at] for at in np.flatnonzero(is_box)]
        raise InputError(
            f"{listed(boxes, 5)} hold only ticks and blanks, but "
            f"{answers.items[int(noes.argmax())]!r} holds explicit noes. Set `blanks` to "
            '"no", "no_if_answered" or "missing", or list only the tick boxes in `items`.'
        )


def tally(codes: Array) -> tuple[Array, Array]:
    """Each item's yeses and noes."""
    return np.count_nonzero(codes == 1, axis=0), np.count_nonzero(codes == 0, axis=0)


def fill_blanks(codes: Array, blanks: Blanks) -> tuple[Array, Array]:
    """The answers with blanks given their meaning, and which rows answered at all."""
    if codes.min() > MISSING:
        return codes, np.ones(len(codes), bool)
    has_answered = (codes.max(axis=1) > MISSING) | (blanks == "no")
    return (codes if blanks == "missing" else np.maximum(codes, 0)), has_answered


def blank_notes(answers: Answers, blanks: Blanks, has_answered: Array) -> list[Note]:
    notes = []
    skipped = np.count_nonzero(~has_answered)
    if skipped:
        message = f"Left out {skipped:,} of {len(has_answered):,} rows, which have no answer."
        notes.append(Note(code="unanswered_rows", message=message))
    cells = np.count_nonzero(answers.codes == MISSING) - skipped * len(answers.items)
    if cells:
        meaning = "missing, not as no" if blanks == "missing" else "no"
        message = f"Blank answers ({cells:,}) were read as {meaning}; `blanks` decides this."
        notes.append(Note(code="blank_answers", message=message))
    return notes


def closest(name: str, names: Iterable[str]) -> str | None:
    """The name that this one is probably a misspelling of."""
    by_letters = {letters(known): known for known in names}
    matches = difflib.get_close_matches(letters(name)[:200], by_letters, n=1, cutoff=0.8)
    return by_letters[matches[0]] if matches else None


def suggestion(name: str, names: list[str]) -> str:
    meant = closest(name, names)
    return f"Did you mean {meant!r}?" if meant else f"Choose from {listed(names, 25)}."


def require_columns(frame: pd.DataFrame, names: list[str], field: str) -> None:
    for name in names:
        if name not in frame:
            raise InputError(
                f"`{field}` names {name!r}, but the data has no such column. "
                + suggestion(name, list(frame.columns))
            )


def require_distinct(names: list[str], field: str) -> None:
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated:
        raise InputError(f"`{field}` names {listed(repeated)} more than once. Name each once.")


def one_row_each(frame: pd.DataFrame, respondents: Array, columns: list[str]) -> pd.DataFrame:
    """Reduce rows of picks to one row per respondent, whose rows must agree on these columns."""
    if not columns:
        return pd.DataFrame(index=pd.RangeIndex(int(respondents.max(initial=-1)) + 1))
    reduced = frame[columns].groupby(respondents).first().reset_index(drop=True)
    for name in columns:
        first = reduced[name].take(respondents).reset_index(drop=True)
        differs = (frame[name].notna() & (frame[name] != first)).to_numpy()
        if differs.any():
            differs = differs & (as_numbers(frame[name]) != as_numbers(first))  # 2.5 is 2.50
        if differs.any():
            position = int(np.argmax(differs))
            raise InputError(
                f"{as_text(frame[name].iloc[position])!r} in {cell(name, position)} differs from "
                f"{as_text(first.iloc[position])!r} in an earlier row with the same id. "
                "A covariate or count must have one value per respondent."
            )
    return reduced


def check_items(items: list[str], field: str, names: list[str]) -> None:
    if unknown := [name for name in dict.fromkeys(names) if name not in items]:
        raise InputError(
            f"`{field}` names {listed(unknown)}, which the model does not have. "
            f"Its items are {listed(items, most=50)}."
        )


def names_at(names: list[str], positions: Array) -> Array:
    return np.array(names, dtype=object)[positions]
