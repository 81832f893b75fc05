"""How parameters follow their gradient."""

from dataclasses import dataclass
from typing import ClassVar

from paramsim.core.work import Floats


@dataclass(frozen=True)
class Optimiser:
    """Gradient descent. Its work is part of each pattern's `update`."""

    words: ClassVar[int] = 2  # of memory for a parameter: itself, and its gradient

    def step(self, weights: Floats, gradient: Floats, rate: float) -> None:
        weights -= rate * gradient
