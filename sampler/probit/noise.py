"""Random bits in bulk, for every respondent at once."""

import numpy as np

from sampler.compiled.jit import kernel
from sampler.compiled.lanes import WIDTH
from sampler.protocol import Array


@kernel
def random_integers(generator: np.random.Generator, tiles: int) -> Array:
    """(tiles, WIDTH) int32 from SplitMix64, which is seeded from `generator` and is quicker."""
    words = np.empty(tiles * WIDTH // 2, np.uint64)
    counter = np.uint64(generator.random() * 2.0**53)
    for index in range(len(words)):
        counter += np.uint64(0x9E3779B97F4A7C15)
        word = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        words[index] = word ^ (word >> np.uint64(31))
    return words.view(np.int32).reshape(tiles, WIDTH)
