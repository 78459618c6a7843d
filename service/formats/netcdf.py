"""Draws as ArviZ reads them: the group `posterior`, with `value` by chain, draw and parameter."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from sampler.protocol import Draws
from service.formats.frames import spooled


def write_netcdf(
    labels: Sequence[str], chains: int, draws: range, blocks: Iterable[tuple[int, int, Draws]]
) -> Iterator[bytes]:
    """Each block is a chain, the position of its first draw there, and (draws, parameters)."""

    def write(path: Path) -> None:
        import h5netcdf
        import h5py

        # Labels are coordinates, since a variable's name could not hold every one of them.
        names = np.array([label.replace("\0", "\ufffd") for label in labels], h5py.string_dtype())
        coordinates = {"chain": np.arange(chains), "draw": np.array(draws), "parameter": names}
        with h5netcdf.File(path, "w") as file:
            posterior = file.create_group("posterior")
            posterior.attrs["inference_library"] = "bayesd"
            for name, values in coordinates.items():
                posterior.dimensions[name] = len(values)
                posterior.create_variable(name, (name,), values.dtype, data=values)
            # Doubles, or ArviZ would round in single precision and get a slightly different R-hat.
            value = posterior.create_variable("value", tuple(coordinates), np.float64)
            for chain, first, block in blocks:
                value[chain, first : first + len(block)] = block

    return spooled(write)
