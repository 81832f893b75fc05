"""The network that Levenberg–Marquardt trains, with all its parameters in one vector."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from paramsim.core.work import Floats, Work
from paramsim.model.neurons import WeightedSum


class Activations(NamedTuple):
    """What a forward pass leaves for the Jacobian."""

    values: list[Floats]  # the inputs, and then each layer's outputs
    sums: list[Floats]  # of each hidden layer, before their slopes


@dataclass(frozen=True)
class Regression:
    """Every neuron has a bias. Hidden neurons learn their slopes too, and outputs are linear.

    The vector holds each layer's weights, a neuron at a time with its bias last, and then each
    hidden layer's slopes.
    """

    neuron: WeightedSum
    widths: tuple[int, ...]
    first_slope: float = 1.0

    @property
    def layers(self) -> list[tuple[int, int]]:
        """The inputs and the neurons of each."""
        return list(pairwise(self.widths))

    @property
    def connections(self) -> int:
        return sum((inputs + 1) * neurons for inputs, neurons in self.layers)

    @property
    def hidden(self) -> int:
        return sum(self.widths[1:-1])

    @property
    def parameters(self) -> int:
        return self.connections + self.hidden

    @property
    def groups(self) -> tuple[int, ...]:
        """The sizes of the vector's parts."""
        return *((inputs + 1) * neurons for inputs, neurons in self.layers), *self.widths[1:-1]

    def forward_work(self) -> Work:
        """For one pattern, up to the sum of its squared errors."""
        outputs = self.widths[-1]
        work = Work(dot=self.connections + outputs, multiply=self.hidden, add=outputs)
        return work + self.neuron.activation_work(self.hidden)

    def row_work(self) -> Work:
        """For one row of the Jacobian: a backward pass, and a product for each parameter."""
        backward = sum(inputs * neurons for inputs, neurons in self.layers[1:])
        return Work(dot=backward, multiply=self.parameters + 2 * self.hidden)

    def initial(self, rng: np.random.Generator) -> Floats:
        """Weights are uniform within Nguyen and Widrow's range, 0.7·neurons^(1/inputs)."""
        weights = [
            0.7 * neurons ** (1 / inputs) * rng.uniform(-1, 1, neurons * (inputs + 1))
            for inputs, neurons in self.layers
        ]
        return np.concatenate([*weights, np.full(self.hidden, self.first_slope)])

    def forward(self, parameters: Floats, x: Floats) -> Activations:
        weights, slopes = self._split(parameters)
        values, sums = [x], []
        for layer, matrix in enumerate(weights):
            y = values[-1] @ matrix[:, :-1].T + matrix[:, -1]
            if layer < len(slopes):
                sums.append(y)
                y = self.neuron.activate(slopes[layer] * y)
            values.append(y)
        return Activations(values, sums)

    def jacobian(self, parameters: Floats, activations: Activations) -> Floats:
        """The outputs' derivatives: a row for each output of each pattern."""
        weights, slopes = self._split(parameters)
        count, outputs = activations.values[-1].shape
        # Built transposed, so that NumPy's inner loops run over the rows, which are the most.
        values, sums = ([np.repeat(a.T, outputs, axis=1) for a in part] for part in activations)
        columns = np.empty((self.parameters, count * outputs))
        for_weights, for_slopes = self._split(columns)
        by_sum = np.tile(np.eye(outputs), count)  # each row's derivatives by a layer's sums
        for layer in reversed(range(len(weights))):
            np.multiply(by_sum[:, None], values[layer], out=for_weights[layer][:, :-1])
            for_weights[layer][:, -1] = by_sum
            if layer:
                arguments = (
                    slopes[layer - 1][:, None] * sums[layer - 1]
                    if self.neuron.reads_sums
                    else values[layer]
                )
                by_argument = (
                    weights[layer][:, :-1].T @ by_sum * self.neuron.slope(values[layer], arguments)
                )
                np.multiply(by_argument, sums[layer - 1], out=for_slopes[layer - 1])
                by_sum = by_argument * slopes[layer - 1][:, None]
        return columns.T

    def _split(self, parameters: Floats) -> tuple[list[Floats], list[Floats]]:
        """Views of the weights and of the slopes, along an array's first axis."""
        shapes = [(neurons, inputs + 1, *parameters.shape[1:]) for inputs, neurons in self.layers]
        parts = np.split(parameters, np.cumsum(self.groups[:-1], dtype=int))
        weights = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]
        return weights, parts[len(shapes) :]
