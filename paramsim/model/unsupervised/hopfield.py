"""A Hopfield network that stores patterns by Hebb's rule, and recalls them from noisy cues."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from paramsim.core.work import Floats, Work
from paramsim.model.unsupervised.phases import Batch, Learned, LearningRule, Phase, Slice


@dataclass(frozen=True)
class HopfieldNetwork(LearningRule):
    """States are +1 and −1. The weights stay whole numbers, so no sum depends on its order."""

    sweeps: int
    noise: float = 0.0

    def phases(self) -> list[Phase]:
        store = Phase("store", "inputs", Work(update=self.inputs), _store)
        relax = Phase("relax", "states", Work(dot=self.inputs, compare=1), _relax, "states")
        return [store, relax._replace(reads="cues"), *[relax] * (self.sweeps - 1)]

    def initial(self, rng: np.random.Generator) -> Floats:
        return np.zeros((self.neurons, self.inputs))

    def encode(self, patterns: Floats) -> Floats:
        return spins(patterns - 0.5)

    def batch(self, update: int, inputs: Floats, rng: np.random.Generator) -> Batch:
        return Batch(update, inputs, self._cues(inputs, rng))

    def sequential(self, weights: Floats, batches: Sequence[Batch]) -> Learned:
        for batch in batches:
            weights = weights + batch.inputs.T @ batch.inputs
            np.fill_diagonal(weights, 0)
        cues = batches[-1].cues
        assert cues is not None
        return Learned(weights, self.recall(weights, cues))

    def recall(self, weights: Floats, states: Floats) -> Floats:
        """In a sweep, all neurons take their new states at once."""
        for _ in range(self.sweeps):
            states = spins(states @ weights.T)
        return states

    def quality(self, weights: Floats, patterns: Floats, rng: np.random.Generator) -> float:
        """The share of the states that are wrong, when every pattern is recalled from a new cue."""
        return float(np.mean(self.recall(weights, self._cues(patterns, rng)) != patterns))

    def _cues(self, patterns: Floats, rng: np.random.Generator) -> Floats:
        return np.where(rng.random(patterns.shape) < self.noise, -patterns, patterns)


def spins(sums: Floats) -> Floats:
    return np.where(sums > 0, 1.0, -1.0)


def _store(own: Slice, patterns: Floats) -> None:
    own.weights += patterns[:, own.neurons].T @ patterns
    own.weights[np.arange(len(own.neurons)), own.neurons] = 0


def _relax(own: Slice, states: Floats) -> Floats:
    return spins(states @ own.weights.T)
