"""What stands after the bar of a group term: the levels of a column, or of several together."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sampler.protocol import Array
from tabular.formula.columns import Columns
from tabular.formula.levels import likeness, spell
from tabular.formula.names import Aliases
from tabular.messages import InputError

_COLUMN = re.compile(r"(_\d+)|(?:C|factor)\((_\d+)\)")


@dataclass(frozen=True, eq=False)
class Grouping:
    values: dict[str, list[str]]  # each column's distinct values
    cells: pd.MultiIndex  # each level's position among them
    text_columns: frozenset[str]

    @property
    def name(self) -> str:
        return ":".join(self.values)

    @property
    def levels(self) -> list[str]:
        """Values that hold a colon are quoted where several are joined, to keep levels distinct."""
        is_joined = len(self.values) > 1
        spelled = [
            [repr(value) if is_joined and ":" in value else value for value in values]
            for values in self.values.values()
        ]
        return [":".join(map(list.__getitem__, spelled, cell)) for cell in self.cells]

    def codes(self, frame: pd.DataFrame) -> Array:
        """Each new row's level. Levels that the fit has not seen are numbered after its own.

        A row whose group is blank or absent is in a level of its own.
        """
        given = frame.reindex(columns=list(self.values))
        found = [_positions(frame, name, values) for name, values in self.values.items()]
        codes: Array = self.cells.get_indexer(pd.MultiIndex.from_arrays(found))
        if (is_new := codes < 0).any():
            named = given[is_new].groupby(list(self.values), sort=False).ngroup().to_numpy()
            own = -1 - np.arange(len(named))
            codes[is_new] = len(self.cells) + pd.factorize(np.where(named >= 0, named, own))[0]
        return codes


def _positions(frame: pd.DataFrame, name: str, values: list[str]) -> Array:
    """Each row's place among `values`, or -1. A misspelling must not pass for a new level."""
    if name not in frame:
        if alike := [each for each in frame.columns if likeness(each) == likeness(name)]:
            raise InputError(
                f"The new rows have the column {alike[0]!r}, and the fit has {name!r}. "
                "Rename it, or leave it out to predict for a new level."
            )
        return np.full(len(frame), -1)
    columns = Columns(frame, np.arange(len(frame)))
    positions = columns.codes(name, values, allow_new=True)
    if len(unseen := frame[name][positions < 0].dropna().unique()):
        known = {likeness(value): value for value in values}
        for value in unseen:
            if (meant := known.get(likeness(spell(value)))) is not None:
                raise InputError(
                    f"The level in {columns.cell(name, frame[name].isin([value]).to_numpy())}, "
                    f"looks like {meant!r} of the fit. Write it that way, or leave it blank if "
                    "it is a new level."
                )
    return positions


def read_grouping(
    factors: tuple[str, ...], aliases: Aliases, columns: Columns
) -> tuple[Grouping, Array]:
    """The grouping, and each row's level."""
    names = [_column(factor, aliases) for factor in factors]
    values = {name: columns.levels(name) for name in names}
    positions = pd.MultiIndex.from_arrays([columns.codes(name, values[name]) for name in values])
    cells = positions.unique().sort_values()
    grouping = Grouping(
        values, cells, frozenset(name for name in names if not columns.is_date(name))
    )
    if len(cells) < 2:
        raise InputError(
            f"All rows are in one level of {grouping.name!r}. Leave its group term out."
        )
    return grouping, cells.get_indexer(positions)


def _column(factor: str, aliases: Aliases) -> str:
    if not (found := _COLUMN.fullmatch(factor)):
        raise InputError(
            f"{aliases.show(factor)!r} cannot stand after the bar of a group term. "
            "Name columns there, as in '(1 | g)', '(1 | a:b)' or '(1 | a/b)'."
        )
    return aliases.column(found[1] or found[2])
