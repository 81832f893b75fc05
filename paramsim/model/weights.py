"""The weights that learning starts from."""

from __future__ import annotations  # numpy.random then loads only for numerics

from dataclasses import dataclass, field

import numpy as np

from paramsim.core.work import Floats
from paramsim.model.network import FeedForward


@dataclass(frozen=True)
class StoredWeights:
    """A network's arrays, from a file. The digest stands for them in keys and comparisons."""

    digest: str
    arrays: tuple[Floats, ...] = field(compare=False, repr=False)


def first_weights(
    network: FeedForward, stored: StoredWeights | None, rng: np.random.Generator, spread: float
) -> list[Floats]:
    return list(stored.arrays) if stored else network.initial(rng, spread)
