"""The named arrays that make up a draw, and the label of each of their elements.

A draw is one flat vector: each variable in turn, with its last dimension varying fastest. The
variables are stored with a job's draws, which therefore keep their meaning whatever becomes of
the code that prepared the model.
"""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import orjson
import pandas as pd
from pydantic import TypeAdapter

from tabular.spec import free_name

_IDENTIFIERS = ("item", "item2", "term")
_COLUMNS_OF_DRAWS = ("chain", "draw")


@dataclass(frozen=True)
class Dimension:
    """One axis of a variable.

    Most have one name for each position. An axis that lists combinations, such as the pairs of
    items, has several `parts` of equal length. Parts called `item`, `item2` or `term` fill those
    columns of `summary`.
    """

    name: str
    parts: dict[str, list[str]]

    @classmethod
    def of(cls, name: str, coordinates: Iterable[str]) -> "Dimension":
        return cls(name, {name: list(coordinates)})

    @property
    def coordinates(self) -> list[str]:
        return [", ".join(names) for names in zip(*self.parts.values(), strict=True)]

    def take(self, positions: Collection[int]) -> "Dimension":
        parts = {name: [names[at] for at in positions] for name, names in self.parts.items()}
        return Dimension(self.name, parts)

    def __len__(self) -> int:
        return len(next(iter(self.parts.values())))


@dataclass(frozen=True)
class Variable:
    """An array of parameters, labelled `name[group, coordinate, ...]`, or one called `name`."""

    name: str
    kind: str  # what it measures, as `summary` gives it
    dimensions: tuple[Dimension, ...] = ()
    group: str | None = None  # tells variables of one name apart
    is_bare: bool = False  # labelled by its coordinates alone, as a regression's coefficients are

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.dimensions))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def labels(self) -> Iterator[str]:
        group = [] if self.group is None else [[self.group]]
        for indices in itertools.product(*group, *(each.coordinates for each in self.dimensions)):
            inner = ", ".join(indices)
            yield inner if self.is_bare else f"{self.name}[{inner}]" if indices else self.name

    def part(self, name: str) -> list[str | None]:
        """Each element's coordinate of this name, if it has one."""
        for axis, dimension in enumerate(self.dimensions):
            if name in dimension.parts:
                positions = itertools.product(*map(range, self.shape))
                return [dimension.parts[name][position[axis]] for position in positions]
        return [None] * self.size


def labels(variables: Sequence[Variable]) -> list[str]:
    """A unique label for each column of the draws. One that is taken grows underscores."""
    own = {label for each in variables if not each.is_bare for label in each.labels()}
    reserved = own.union(_COLUMNS_OF_DRAWS)
    in_use = reserved.union(*(each.labels() for each in variables if each.is_bare))
    unique: dict[str, None] = {}
    for variable in variables:
        for label in variable.labels():
            is_reserved = variable.is_bare and label in reserved
            unique[free_name(free_name(label, in_use) if is_reserved else label, unique)] = None
    return list(unique)


def parameters(variables: Sequence[Variable]) -> pd.DataFrame:
    """One row for each column of the draws: parameter, kind, item, item2 and term."""
    kinds = [each.kind for each in variables for _ in range(each.size)]
    parts = {
        name: [coordinate for each in variables for coordinate in each.part(name)]
        for name in _IDENTIFIERS
    }
    return pd.DataFrame({"parameter": labels(variables), "kind": kinds, **parts}, dtype="str")


def label_bytes(variables: Sequence[Variable]) -> int:
    """About the size of all the labels, without making them."""
    return sum(
        variable.size // len(dimension) * len(name.encode())
        for variable in variables
        for dimension in variable.dimensions
        for names in dimension.parts.values()
        for name in names
    )


def spans(variables: Sequence[Variable]) -> list[slice]:
    """The columns of the draws that each variable fills."""
    edges = itertools.accumulate((each.size for each in variables), initial=0)
    return list(itertools.starmap(slice, itertools.pairwise(edges)))


def to_json(variables: Sequence[Variable]) -> str:
    return orjson.dumps(variables).decode()


from_json = TypeAdapter(tuple[Variable, ...]).validate_json
