"""Sequential training: the reference that every scheme must equal."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import numpy as np

from paramsim.core.work import Floats
from paramsim.model.data.patterns import Patterns, Scaling
from paramsim.model.data.source import Source, shuffled
from paramsim.model.data.table import blocks
from paramsim.model.layer import Neurons, Parameters
from paramsim.model.network import FeedForward, Network
from paramsim.model.neurons import Neuron
from paramsim.model.weights import StoredWeights, first_weights

if TYPE_CHECKING:  # Python 3.11's own TypeVar takes no default
    import typing_extensions

    N = typing_extensions.TypeVar("N", bound=FeedForward, default=Network, covariant=True)
else:
    N = TypeVar("N")


@dataclass(frozen=True)
class Training(Generic[N]):
    """Where learning starts. Schemes copy from `weights` and leave it as it is."""

    network: N
    weights: list[Floats]
    patterns: Patterns
    learning_rate: float
    validation: Patterns | None = None  # kept out of training
    scaling: Scaling | None = None  # which the inputs have been through
    classes: tuple[str, ...] = ()  # one for each output, or two for a single output: 0 and 1
    shuffle: int | None = None  # the seed of each epoch's order

    def batch(self, update: int, k: int) -> Patterns:
        if self.shuffle is None:
            return self.patterns.batch(update, k)
        return self.patterns.take(shuffled(self.shuffle, len(self.patterns.inputs), update * k, k))

    def parameters(self, weights: Floats) -> Parameters:
        return Parameters(weights, self.network.optimiser, self.learning_rate)

    def neurons(self, kind: Neuron, weights: Floats) -> Neurons:
        return Neurons(kind, weights, self.network.optimiser, self.learning_rate)

    def errors(self, weights: list[Floats], patterns: Patterns) -> Floats:
        """Each pattern's largest."""
        parts = map(patterns.take, blocks(len(patterns.inputs), self.network.activation_words()))
        with np.errstate(over="ignore", invalid="ignore"):
            errors = [abs(self.network.forward(weights, x)[-1] - t).max(axis=1) for x, t in parts]
        return np.concatenate(errors)


class Start(NamedTuple, Generic[N]):
    """All that a Training is drawn from. It is small and hashable, so it can key a cache."""

    network: N
    data: Source
    patterns: int  # for training
    learning_rate: float
    weight_range: float
    seed: int
    weights: StoredWeights | None = None  # in place of random ones

    def training(self) -> Training[N]:
        for_weights, for_data = np.random.default_rng(self.seed).spawn(2)
        sets = self.data.sets(for_data, self.patterns, *self.network.ends)
        drawn, fit = (for_weights, self.weight_range), (sets.scaling, self.data.classes)
        weights = first_weights(self.network, self.weights, *drawn, *fit)
        return Training(
            self.network,
            weights,
            sets.training,
            self.learning_rate,
            sets.validation,
            sets.scaling,
            self.data.classes,
            self.seed if self.data.shuffle else None,
        )


class Sequential:
    """One network, whose changes are summed over a batch.

    With `copies`, so many networks of weighted sums learn apart, as the thesis's matrix-matrix
    program leaves them: each from one pattern of the batch. Their arrays have an axis for the copy.
    """

    def __init__(self, training: Training[Any], copies: int = 0) -> None:
        self._network, self._copies = training.network, copies
        first = [w[:, None].repeat(copies, 1) for w in training.weights] if copies else None
        self._parameters = list(map(training.parameters, first or training.weights))
        self.weights = [parameters.weights for parameters in self._parameters]

    def load(self, batch: Patterns) -> None:
        self._inputs, self._targets = (v[:, None] for v in batch) if self._copies else batch

    def check(self) -> float:
        self._values = self._network.forward(self.weights, self._inputs)
        return float(np.abs(self._values[-1] - self._targets).max())

    def update(self) -> None:
        dy = self._network.loss.gradient(self._values[-1], self._targets)
        gradients = self._network.backward(self.weights, self._values, dy)
        for parameters, gradient in zip(self._parameters, gradients, strict=True):
            parameters.add(gradient)
            parameters.update()

    def networks(self) -> list[list[Floats]]:
        """The weights of each copy."""
        copies = [[w[:, copy] for w in self.weights] for copy in range(self._copies)]
        return copies or [self.weights]
