"""Sequential gradient descent: the reference that every scheme must equal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from paramsim.neural.data import DATA_SETS, Patterns
from paramsim.neural.network import FeedForward, Network
from paramsim.work import Floats

if TYPE_CHECKING:  # Python 3.11's own TypeVar takes no default
    import typing_extensions

    N = typing_extensions.TypeVar("N", bound=FeedForward, default=Network, covariant=True)
else:
    N = TypeVar("N")

_DIVERGED = 1000  # the growth of the largest error


@dataclass(frozen=True)
class Training(Generic[N]):
    """Where learning starts. Schemes copy from `weights` and leave it as it is."""

    network: N
    weights: list[Floats]
    patterns: Patterns
    learning_rate: float

    def sequential(self, batches: Iterable[Patterns]) -> list[Floats]:
        """The weights after an update for each batch. A batch's changes are summed."""
        weights = [parameters.copy() for parameters in self.weights]
        for batch in batches:
            gradients = self.network.gradients(weights, *batch)
            for parameters, gradient in zip(weights, gradients, strict=True):
                parameters -= self.learning_rate * gradient
        return weights

    def divergence(self, weights: list[Floats], batch: Patterns) -> str:
        """The reason to call it a failure if training has ended with these weights, or nothing."""
        with np.errstate(over="ignore", invalid="ignore"):
            first, last = (
                np.abs(self.network.outputs(w, batch.inputs) - batch.targets).max()
                for w in (self.weights, weights)
            )
        if not (np.isfinite(last) and all(np.isfinite(array).all() for array in weights)):
            return "diverged: the numbers overflowed. Lower workload.learning_rate."
        if last > _DIVERGED * max(first, 1):
            return (
                f"diverged: the largest error grew from {first:.3g} to {last:.3g}. "
                "Lower workload.learning_rate."
            )
        return ""


class Start(NamedTuple, Generic[N]):
    """All that a Training is drawn from. It is small and hashable, so it can key a cache."""

    network: N
    data: str
    patterns: int
    learning_rate: float
    weight_range: float
    seed: int

    def training(self) -> Training[N]:
        for_weights, for_data = np.random.default_rng(self.seed).spawn(2)
        patterns = DATA_SETS[self.data](for_data, self.patterns, *self.network.ends)
        weights = self.network.initial(for_weights, self.weight_range)
        return Training(self.network, weights, patterns, self.learning_rate)


def recalled(training: Training, weights: list[Floats], tolerance: float) -> int:
    """How many of the patterns these weights give with every output within the tolerance."""
    inputs, targets = training.patterns
    with np.errstate(over="ignore", invalid="ignore"):
        errors = np.abs(training.network.activations(weights, inputs)[-1] - targets)
    return int((errors <= tolerance).all(axis=1).sum())


def largest_difference(first: Sequence[Floats], second: Sequence[Floats]) -> float:
    """NaN if either holds one, so that a diverged run cannot pass for an exact one."""
    return float(np.max([np.abs(a - b).max(initial=0) for a, b in zip(first, second, strict=True)]))
