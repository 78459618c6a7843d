"""A job as ArviZ reads it: NetCDF groups of named arrays, written block by block."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from models.problem import Problem
from models.variables import Dimension, Variable, spans
from sampler.cancellation import stop_if_cancelled
from sampler.protocol import Array, Draws
from service.formats.frames import spooled
from tabular.limits import Limits
from tabular.spec import free_name

MEDIA_TYPE = "application/x-netcdf"

Pointwise = Literal["log_likelihood", "posterior_predictive"]  # by draw and observation

_BLOCK_CELLS = 2**21
_MOST_ROWS_IN_A_BLOCK = 2**13
_FEWEST_DRAWS_IN_A_BLOCK = 64


@dataclass(frozen=True)
class Export:
    variables: Sequence[Variable]
    wanted: Collection[int]  # columns of the draws
    chains: int
    draws: range  # the numbers of those that are sent
    # Each block is a chain, its first draw's position among those sent, and (draws, parameters).
    blocks: Callable[[], Iterable[tuple[int, int, Draws]]]
    sample_stats: pd.DataFrame  # a row for each chain
    problem: Problem | None = None  # without it, there are no observations
    pointwise: Collection[Pointwise] = ()
    seed: int = 0


def write_netcdf(export: Export, limits: Limits) -> Iterator[bytes]:
    def write(path: Path) -> None:
        import h5netcdf

        with h5netcdf.File(path, "w") as file:
            if export.problem is not None:
                _Responses(file, export, export.problem).write(limits)
            _write_posterior(_Group(file, "posterior", export), export)
            stats = _Group(file, "sample_stats", export)
            for name, column in export.sample_stats.items():
                stats.add(str(name), ["chain"], np.float64)[:] = column.to_numpy(
                    float, na_value=np.nan
                )

    return spooled(write)


class _Group:
    """Users' names go in coordinates as they are, but must be made fit to name anything else."""

    def __init__(self, file: Any, name: str, export: Export | None = None) -> None:
        self._group = file.create_group(name)
        self._group.attrs["inference_library"] = "bayesd"
        self._axes: dict[tuple[str, tuple[str, ...]], str] = {}
        self._more_coordinates: dict[str, list[str]] = {}
        if export:
            self.axis("chain", np.arange(export.chains))
            self.axis("draw", np.array(export.draws))

    def axis(self, name: str, coordinates: Array, more: Mapping[str, Array] = {}) -> str:
        """Add a dimension, with any `more` coordinates along it, and return its name."""
        name = self._free(name)
        self._group.dimensions[name] = len(coordinates)
        self._group.create_variable(name, (name,), coordinates.dtype, data=coordinates)
        self._more_coordinates[name] = []
        for wanted, values in more.items():
            self._more_coordinates[name].append(label := self._free(wanted))
            self._group.create_variable(label, (name,), values.dtype, data=values)
        return name

    def named_axis(self, name: str, dimension: Dimension) -> str:
        """Arrays that have a dimension in common share it."""
        key = name, tuple(dimension.coordinates)
        if key not in self._axes:
            # Its parts get no coordinates of their own, which ArviZ 1's `summary` cannot stack.
            self._axes[key] = self.axis(name, _texts(key[1]))
        return self._axes[key]

    def add(self, name: str, axes: Sequence[str], dtype: Any) -> Any:
        array = self._group.create_variable(self._free(name), tuple(axes), dtype)
        if more := [label for axis in axes for label in self._more_coordinates[axis]]:
            array.attrs["coordinates"] = " ".join(more)
        return array

    def _free(self, name: str) -> str:
        return free_name(_as_name(name), self._group.variables)


def _as_name(text: str) -> str:
    return re.sub(r"\W+", "_", text[:60]).strip("_") or "y"


def _texts(texts: Iterable[str]) -> Array:
    import h5py

    return np.array([text.replace("\0", "\ufffd") for text in texts], h5py.string_dtype())


def _write_posterior(group: _Group, export: Export) -> None:
    """Of each variable, the smallest part that holds its wanted parameters."""
    arrays = []
    for variable, span in zip(export.variables, spans(export.variables), strict=True):
        columns = np.arange(span.start, span.stop).reshape(variable.shape)
        is_wanted = np.isin(columns, list(export.wanted))
        if not is_wanted.any():
            continue
        suffix = "" if variable.group is None else f"_{variable.group}"
        axes = ["chain", "draw"]
        for axis, dimension in enumerate(variable.dimensions):
            kept = np.unique(np.nonzero(is_wanted)[axis])
            columns = columns.take(kept, axis)
            axes.append(group.named_axis(dimension.name + suffix, dimension.take(kept)))
        # Doubles, or ArviZ would round in single precision and get a slightly different R-hat.
        arrays.append((group.add(variable.name + suffix, axes, np.float64), columns))
    for chain, first, block in export.blocks():
        for array, columns in arrays:
            array[chain, first : first + len(block)] = block[:, columns]


class _Responses:
    """The groups that have a value for each observation."""

    def __init__(self, file: Any, export: Export, problem: Problem) -> None:
        self._file, self._export, self._problem = file, export, problem
        observed = self._observed = problem.observed
        self._outcomes = len(observed.names)
        step = _BLOCK_CELLS // (_FEWEST_DRAWS_IN_A_BLOCK * self._outcomes)
        self._rows_in_a_block = max(1, min(step, _MOST_ROWS_IN_A_BLOCK, len(observed)))
        self._has_gaps = any(np.isnan(observed.at(rows)).any() for _, rows in self._row_blocks())
        # ArviZ draws whole numbers as histograms, but only floats can mark a gap.
        if observed.is_discrete and not self._has_gaps:
            self._dtype = np.dtype(np.int8 if observed.responses.itemsize == 1 else np.int64)
        else:
            self._dtype = np.dtype(np.float32 if observed.responses.itemsize == 1 else np.float64)

    def write(self, limits: Limits) -> None:
        self._check_size(limits)
        array = self._array("observed_data", None, by_outcome=True)
        for span, rows in self._row_blocks():
            array[span] = self._laid_out(self._observed.at(rows))
        if "log_likelihood" in self._export.pointwise:
            array = self._array("log_likelihood", self._export, by_outcome=False)
            self._fill(array, self._problem.log_likelihood)
        if "posterior_predictive" in self._export.pointwise:
            generator = np.random.default_rng(self._export.seed)
            array = self._array("posterior_predictive", self._export, by_outcome=True)
            self._fill(array, lambda draws, rows: self._simulate(draws, rows, generator))

    def _check_size(self, limits: Limits) -> None:
        """The log-likelihood counts as much as the responses, since its work grows with them."""
        export = self._export
        each_draw = len(self._observed) * max(8, self._outcomes * self._dtype.itemsize)
        size = len(export.pointwise) * export.chains * len(export.draws) * each_draw
        thin = export.draws.step * (size // limits.max_draws_bytes + 1)
        advice = f"These `groups` have values for each draw and observation: try thin={thin}."
        limits.check("max_draws_bytes", size, advice)

    def _array(self, group_name: str, export: Export | None, *, by_outcome: bool) -> Any:
        group, observed = _Group(self._file, group_name, export), self._observed
        positions = np.arange(len(observed))
        axes = ["chain", "draw"] if export else []
        axes.append(group.axis("observation", positions, {"row": observed.dataset_rows(positions)}))
        if by_outcome and self._outcomes > 1:
            axes.append(group.axis("item", _texts(observed.names)))
        name = _as_name(observed.names[0]) if self._outcomes == 1 else "y"
        if name in ("chain", "draw", "observation", "row"):
            name = "y"
        return group.add(name, axes, self._dtype if by_outcome else np.float64)

    def _row_blocks(self) -> Iterator[tuple[slice, Array]]:
        for start in range(0, len(self._observed), self._rows_in_a_block):
            stop = min(start + self._rows_in_a_block, len(self._observed))
            yield slice(start, stop), np.arange(start, stop)

    def _fill(self, array: Any, compute: Callable[[Array, Array], Array]) -> None:
        step = _BLOCK_CELLS // (self._rows_in_a_block * self._outcomes)
        for chain, first, block in self._export.blocks():
            for start in range(0, len(block), step):
                draws = block[start : start + step].astype(np.float64)
                place = slice(first + start, first + start + len(draws))
                for span, rows in self._row_blocks():
                    stop_if_cancelled()
                    array[chain, place, span] = compute(draws, rows)

    def _simulate(self, draws: Array, rows: Array, generator: np.random.Generator) -> Array:
        simulated = self._problem.predictive(draws, rows).rvs(random_state=generator)
        if self._has_gaps:
            simulated = np.where(np.isnan(self._observed.at(rows)), np.nan, simulated)
        return self._laid_out(simulated)

    def _laid_out(self, responses: Array) -> Array:
        """(..., outcomes, rows) to (..., rows, outcomes), or (..., rows) for a single outcome."""
        turned = responses[..., 0, :] if self._outcomes == 1 else responses.mT
        return np.ascontiguousarray(turned, self._dtype)
