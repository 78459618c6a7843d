"""The answers that rows sent for prediction already hold."""

import re

import numpy as np
import pandas as pd

from models.probit.answers import closest, suggestion
from models.probit.picks import Picks
from models.probit.spellings import ID_NAME, STRAY, spell
from sampler.probit.posterior import MISSING
from sampler.protocol import Array
from tabular.messages import InputError, cell
from tabular.reading.markers import option_key


def known_from_columns(
    frame: pd.DataFrame, items: list[str], labels: dict[str, frozenset[str]]
) -> Array:
    """(rows, items), with MISSING for an item that has no column."""
    known = np.full((len(frame), len(items)), MISSING, np.int8)
    for position, item in enumerate(items):
        if item in frame:
            column = spell(item, frame[item], labels.get(item, frozenset()))
            column.refuse_strays()
            known[:, position] = column.codes
    return known


def add_picks(known: Array, picks: Picks, column: str, write_ins: frozenset[str]) -> None:
    """Mark what was picked as a yes. The rest is what there is to predict."""
    items = picks.names[: known.shape[1]]
    for position, name in enumerate(picks.names[len(items) :], len(items)):
        if option_key(name) not in write_ins:
            raise InputError(
                f"{name!r} in column {column!r} (respondent "
                f"{picks.respondent[np.argmax(picks.option == position)] + 1}) was not in the "
                f"fitted data. {suggestion(name, items)}"
            )
    is_item = picks.option < len(items)
    known[picks.respondent[is_item], picks.option[is_item]] = 1


def refuse_misspelt(frame: pd.DataFrame, items: list[str], familiar: frozenset[str]) -> None:
    """A new column that holds answers was meant to be one of the items that have no column."""
    absent = [item for item in items if item not in frame]
    for name in frame.columns:
        if not absent or name in familiar or name in items:
            continue
        column = spell(name, frame[name])
        holds_answers = column.codes.max(initial=MISSING) > MISSING and not column.has(STRAY)
        if holds_answers and (closest(name, absent) or not ID_NAME.fullmatch(name)):
            raise InputError(
                f"The answer in {cell(name, int(np.argmax(column.codes > MISSING)))} is for no "
                f"item of this fit. {suggestion(name, absent)} Or leave the column out."
            )


def refuse_misplaced_picks(
    frame: pd.DataFrame, items: list[str], familiar: frozenset[str], column: str | None
) -> None:
    """Picks in a column that the fit doesn't know would be ignored. `column` is its own."""
    if column in frame or all(item in frame for item in items):
        return
    keys = set(map(option_key, items))
    for name in frame.columns:
        if name in familiar or name in items:
            continue
        texts = frame[name].dropna().unique()[:1000] if frame[name].dtype == "str" else []
        picks = {option_key(pick) for text in texts for pick in [text, *re.split("[;,|]", text)]}
        if picks & keys or (column and closest(name, [column])):
            way_out = f"Call it {column!r}" if column else "Send a column for each known item"
            raise InputError(
                f"Column {name!r} seems to hold picks, but the fit has no such column. "
                f"{way_out}, or leave it out."
            )
