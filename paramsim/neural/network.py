"""A layered network: its shape, its operation counts and its gradient."""

from __future__ import annotations  # numpy.random then loads only for numerics

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from paramsim.neural.neurons import Neuron, Steps
from paramsim.work import Count, Floats, Work, total


class Layer(NamedTuple):
    inputs: int
    neurons: int


class FeedForward(ABC):
    """A network trained on half the squared error, as a scheme that copies it whole sees it."""

    @property
    @abstractmethod
    def ends(self) -> tuple[int, int]:
        """How many inputs and outputs it has."""

    @property
    @abstractmethod
    def connections(self) -> int: ...

    @property
    @abstractmethod
    def parameters(self) -> int: ...

    @abstractmethod
    def steps(self) -> list[Steps]:
        """One pattern's four steps for each layer or slab."""

    @abstractmethod
    def words(self) -> Count:
        """The memory of a whole copy that takes one pattern at a time."""

    @abstractmethod
    def jacobian_words(self) -> int:
        """What step 2 keeps for one pattern."""

    @abstractmethod
    def activation_words(self) -> int:
        """One pattern's inputs, and the output of every neuron."""

    @abstractmethod
    def initial(self, rng: np.random.Generator, spread: float) -> list[Floats]: ...

    @abstractmethod
    def outputs(self, weights: list[Floats], x: Floats) -> Floats: ...

    @abstractmethod
    def gradients(self, weights: list[Floats], x: Floats, targets: Floats) -> list[Floats]:
        """The error's gradient for each array of parameters, summed over the patterns."""

    def work(self) -> Work:
        """Training on one pattern."""
        return total(map(total, self.steps()))

    def forward_work(self) -> Work:
        return total(steps.outputs for steps in self.steps())

    def backward_work(self) -> Work:
        return total(total(steps[1:]) for steps in self.steps())


@dataclass(frozen=True)
class Network(FeedForward):
    """Fully connected layers of one kind of neuron."""

    neuron: Neuron
    widths: tuple[int, ...]  # the inputs, and then each layer

    @property
    def layers(self) -> list[Layer]:
        return [Layer(*pair) for pair in pairwise(self.widths)]

    @property
    def ends(self) -> tuple[int, int]:
        return self.widths[0], self.widths[-1]

    @property
    def connections(self) -> int:
        return sum(inputs * neurons for inputs, neurons in self.layers)

    @property
    def parameters(self) -> int:
        return self.connections * self.neuron.parameters_per_input

    def layer_work(self, layer: int, neurons: Count | None = None) -> Steps:
        """One pattern's four steps for some of a layer's neurons, or all. Layers count from 0."""
        inputs, width = self.widths[layer : layer + 2]
        neurons = width if neurons is None else neurons
        steps = self.neuron.work(inputs * neurons, neurons)
        # Nothing uses the gradient for the network's own inputs.
        gradient = steps.input_gradient if layer else Work()
        if layer == len(self.widths) - 2:
            gradient += Work(add=neurons)  # output minus target
        return steps._replace(input_gradient=gradient)

    def steps(self) -> list[Steps]:
        return [self.layer_work(layer) for layer in range(len(self.widths) - 1)]

    def layer_words(self, layer: int, neurons: Count, patterns: Count) -> Count:
        """The memory that some of a layer's neurons need while `patterns` are in flight."""
        inputs = self.widths[layer]
        weights_and_gradients = 2 * self.neuron.parameters_per_input * inputs * neurons
        jacobians = self.neuron.jacobians_per_input * inputs * neurons
        return weights_and_gradients + patterns * (jacobians + 2 * (inputs + neurons))

    def words(self) -> Count:
        return sum(self.layer_words(i, layer.neurons, 1) for i, layer in enumerate(self.layers))

    def jacobian_words(self) -> int:
        return self.neuron.jacobians_per_input * self.connections

    def activation_words(self) -> int:
        return sum(self.widths)

    def initial(self, rng: np.random.Generator, spread: float) -> list[Floats]:
        return [self.neuron.initial(rng, width, inputs, spread) for inputs, width in self.layers]

    def activations(self, weights: list[Floats], x: Floats) -> list[Floats]:
        """The inputs, and then each layer's outputs."""
        values = [x]
        for parameters in weights:
            values.append(self.neuron.outputs(parameters, values[-1]))
        return values

    def outputs(self, weights: list[Floats], x: Floats) -> Floats:
        return self.activations(weights, x)[-1]

    def gradients(self, weights: list[Floats], x: Floats, targets: Floats) -> list[Floats]:
        values = self.activations(weights, x)
        gradient = values[-1] - targets
        result = []
        for layer in reversed(range(len(weights))):
            jacobians = self.neuron.jacobians(weights[layer], values[layer], values[layer + 1])
            result.append(self.neuron.parameter_gradient(values[layer], jacobians, gradient))
            if layer:
                gradient = self.neuron.input_gradient(weights[layer], jacobians, gradient)
        return result[::-1]
