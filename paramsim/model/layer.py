"""A fully connected layer: its counts, and some of its neurons in training."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from paramsim.core.work import Count, Floats, Work
from paramsim.model.loss import Loss
from paramsim.model.neurons import Neuron, Softmax, Steps
from paramsim.model.optimiser import Optimiser


class Layer(NamedTuple):
    """Each count is for one pattern, and for so many of the layer's neurons."""

    neuron: Neuron
    inputs: int
    neurons: int
    depth: int  # 0 for the first
    loss: Loss | None  # of the last

    def work(self, neurons: Count) -> Steps:
        steps = self.neuron.work(self.inputs * neurons, neurons)
        # Nothing uses the gradient for the network's own inputs.
        gradient = steps.input_gradient if self.depth else Work()
        if self.loss:
            gradient += self.error_work(neurons)
        return steps._replace(input_gradient=gradient)

    def error_work(self, neurons: Count) -> Work:
        """From a last layer's outputs to the gradient that its neurons learn from."""
        work = self.loss.work(neurons) if self.loss else Work()
        return work + self.neuron.common_work(neurons) if isinstance(self.neuron, Softmax) else work

    def parameters(self, neurons: Count) -> Count:
        return self.neuron.parameters(self.inputs * neurons, neurons)

    def pattern_words(self, neurons: Count, recalls: bool = False) -> Count:
        """What a pattern in flight holds: its values, their gradients, and the Jacobians."""
        if recalls:
            return self.inputs + neurons
        return self.neuron.jacobians_per_input * self.inputs * neurons + 2 * (self.inputs + neurons)


@dataclass(slots=True)
class Pass:
    """What the forward pass of some patterns leaves for their backward one."""

    x: Floats
    y: Floats
    jacobians: Floats | None = None


class Parameters:
    """An array in training, with the gradient that has been summed since its last update."""

    def __init__(self, weights: Floats, optimiser: Optimiser, rate: float) -> None:
        self.weights, self._optimiser, self._rate = weights.copy(), optimiser, rate
        self.gradient: Floats | None = None
        self._moments = [np.zeros_like(weights) for _ in range(optimiser.moments)]
        self._steps = 0

    def add(self, gradient: Floats) -> None:
        self.gradient = gradient if self.gradient is None else self.gradient + gradient

    def update(self) -> None:
        if self.gradient is not None:
            self._steps += 1
            change = self._optimiser.change(self.gradient, self._moments, self._rate, self._steps)
            self.weights -= change
            self.gradient = None


class Neurons(Parameters):
    """Neurons that share their inputs, and Girau's four steps on them. Every scheme uses these."""

    def __init__(self, kind: Neuron, weights: Floats, optimiser: Optimiser, rate: float) -> None:
        super().__init__(weights, optimiser, rate)
        self.kind = kind

    def outputs(self, x: Floats) -> Pass:
        return Pass(x, self.kind.outputs(self.weights, x))

    def jacobians(self, kept: Pass) -> Floats:
        if kept.jacobians is None:
            kept.jacobians = self.kind.jacobians(self.weights, kept.x, kept.y)
        return kept.jacobians

    def input_gradient(self, kept: Pass, dy: Floats) -> Floats:
        return self.kind.input_gradient(self.weights, self.jacobians(kept), dy)

    def parameter_gradient(self, kept: Pass, dy: Floats) -> None:
        self.add(self.kind.parameter_gradient(kept.x, self.jacobians(kept), dy))
