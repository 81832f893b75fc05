"""Kinds of neuron, each with Girau's four steps of back-propagation.

Every method handles a block of neurons and a batch of patterns: `parameters` is
(parameters for each input, neurons, inputs), `x` is (patterns, inputs), and `y` and `gradient` are
(patterns, neurons). There are no biases, as in the papers.
"""

from __future__ import annotations  # numpy.random then loads only for numerics

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from paramsim.core.work import Count, Floats, Work

STEP_LABELS = ("1 outputs", "2 Jacobians", "3 input gradient", "4 update")


class Steps(NamedTuple):
    """The work of the four steps."""

    outputs: Work
    jacobians: Work
    input_gradient: Work
    update: Work


class Neuron(ABC):
    name: ClassVar[str]
    parameters_per_input: ClassVar[int] = 1
    jacobians_per_input: ClassVar[int] = 0  # words that step 2 keeps, for each pattern

    @abstractmethod
    def work(self, connections: Count, neurons: Count) -> Steps:
        """What one pattern costs for so many neurons, with so many connections in all."""

    def initial(self, rng: np.random.Generator, neurons: int, inputs: int, spread: float) -> Floats:
        return rng.uniform(-spread, spread, (1, neurons, inputs))

    @abstractmethod
    def outputs(self, parameters: Floats, x: Floats) -> Floats:
        """Step 1."""

    @abstractmethod
    def jacobians(self, parameters: Floats, x: Floats, y: Floats) -> Floats:
        """Step 2, in whatever form steps 3 and 4 of the same kind want."""

    @abstractmethod
    def input_gradient(self, parameters: Floats, jacobians: Floats, gradient: Floats) -> Floats:
        """Step 3, summed over the neurons."""

    @abstractmethod
    def parameter_gradient(self, x: Floats, jacobians: Floats, gradient: Floats) -> Floats:
        """Step 4, summed over the patterns."""

    def factors(
        self, parameters: Floats, jacobians: Floats, gradient: Floats
    ) -> tuple[Floats, Floats]:
        """Step 3 before its sum: (patterns, neurons), and (patterns or 1, inputs, neurons)."""
        alone = np.eye(gradient.shape[1])[:, None].repeat(len(gradient), axis=1)
        return gradient, np.stack([self.input_gradient(parameters, jacobians, g) for g in alone], 2)


def chained(errors: Floats, columns: Floats) -> Floats:
    """The rest of step 3, from `factors` whose second is turned to (…, neurons, some inputs)."""
    return np.asarray((errors[:, :, None] * columns).sum(axis=1))


class WeightedSum(Neuron):
    """A function of a dot product. Its Jacobians fold into steps 3 and 4, so step 2 is free."""

    # A processor's operations for one activation with its slope, and a SIMD array's for each.
    operations: ClassVar[Mapping[str, int]] = {}
    array_operations: ClassVar[tuple[Mapping[str, int], Mapping[str, int]]] = {}, {}
    reads_sums: ClassVar[bool] = False  # whether the outputs alone do not give the slope

    @abstractmethod
    def activate(self, sums: Floats) -> Floats: ...

    @abstractmethod
    def slope(self, y: Floats, sums: Floats) -> Floats: ...

    def activation_work(self, neurons: Count) -> Work:
        return Work(**self.operations) * neurons

    def work(self, connections: Count, neurons: Count) -> Steps:
        products = Work(dot=connections)
        outputs = products + self.activation_work(neurons)
        return Steps(outputs, Work(), products, Work(update=connections))

    def outputs(self, parameters: Floats, x: Floats) -> Floats:
        return self.activate(x @ parameters[0].mT)

    def jacobians(self, parameters: Floats, x: Floats, y: Floats) -> Floats:
        return self.slope(y, x @ parameters[0].mT if self.reads_sums else y)

    def input_gradient(self, parameters: Floats, jacobians: Floats, gradient: Floats) -> Floats:
        return np.asarray((gradient * jacobians) @ parameters[0])

    def parameter_gradient(self, x: Floats, jacobians: Floats, gradient: Floats) -> Floats:
        deltas = gradient * jacobians
        if x.ndim > 2:  # copies with a pattern each, for which matmul is slow
            return np.asarray(np.einsum("cko,cki->coi", deltas, x))[None]
        return (deltas.T @ x)[None]

    def factors(
        self, parameters: Floats, jacobians: Floats, gradient: Floats
    ) -> tuple[Floats, Floats]:
        return gradient * jacobians, parameters.mT


class Sigmoid(WeightedSum):
    name = "sigmoid"
    operations = {"exp": 1}
    # As the thesis's listings write them.
    array_operations = {"exp": 1, "add": 1, "divide": 1}, {"add": 1, "multiply": 2}

    def activate(self, sums: Floats) -> Floats:
        return 0.5 + 0.5 * np.tanh(0.5 * sums)  # the logistic function, safe from overflow

    def slope(self, y: Floats, sums: Floats) -> Floats:
        return y * (1 - y)


class Tanh(WeightedSum):
    name = "tanh"
    operations = {"exp": 1}
    array_operations = {"exp": 1, "add": 2, "divide": 1}, {"add": 1, "multiply": 2}

    def activate(self, sums: Floats) -> Floats:
        return np.tanh(sums)

    def slope(self, y: Floats, sums: Floats) -> Floats:
        return 1 - y * y


class Linear(WeightedSum):
    name = "linear"

    def activate(self, sums: Floats) -> Floats:
        return sums

    def slope(self, y: Floats, sums: Floats) -> Floats:
        return np.ones_like(y)


class Wavelet(Neuron):
    """The product over the inputs of h(dilation · (x − translation)), h(u) = −u·exp(−u²/2)."""

    name = "wavelet"
    parameters_per_input = 2
    jacobians_per_input = 2

    def work(self, connections: Count, neurons: Count) -> Steps:
        terms = Work(wavelet=connections)
        return Steps(terms, terms, Work(dot=connections), Work(update=2 * connections))

    def initial(self, rng: np.random.Generator, neurons: int, inputs: int, spread: float) -> Floats:
        # Near the peak of |h|, so that the product shrinks as slowly as it can.
        centre = np.array([1.0, -0.75])[:, None, None]
        return np.asarray(centre + rng.uniform(-spread, spread, (2, neurons, inputs)))

    def outputs(self, parameters: Floats, x: Floats) -> Floats:
        u = parameters[0] * (x[:, None] - parameters[1])
        return np.asarray(np.prod(-u * np.exp(-u * u / 2), axis=2))

    def jacobians(self, parameters: Floats, x: Floats, y: Floats) -> Floats:
        offset = x[:, None] - parameters[1]
        u = parameters[0] * offset
        bell = np.exp(-u * u / 2)
        # The product of the other factors, without dividing by one that may be 0.
        factors = np.pad(-u * bell, ((0, 0), (0, 0), (1, 1)), constant_values=1.0)
        before = np.cumprod(factors, axis=2)[..., :-2]
        after = np.cumprod(factors[..., ::-1], axis=2)[..., -3::-1]
        slope = before * after * (u * u - 1) * bell
        return np.stack([slope * offset, -slope * parameters[0]])

    def input_gradient(self, parameters: Floats, jacobians: Floats, gradient: Floats) -> Floats:
        return np.asarray(-np.einsum("kn,kni->ki", gradient, jacobians[1]))

    def parameter_gradient(self, x: Floats, jacobians: Floats, gradient: Floats) -> Floats:
        return np.asarray(np.einsum("kn,pkni->pni", gradient, jacobians))


class RadialBasis(Neuron):
    """exp(−mean of (x − centre)²). The mean keeps wide layers from underflowing."""

    name = "rbf"
    jacobians_per_input = 1

    def work(self, connections: Count, neurons: Count) -> Steps:
        return Steps(
            Work(distance=connections, exp=neurons),
            Work(multiply=connections),
            Work(dot=connections),
            Work(update=connections),
        )

    def initial(self, rng: np.random.Generator, neurons: int, inputs: int, spread: float) -> Floats:
        return 0.5 + super().initial(rng, neurons, inputs, spread)

    def outputs(self, parameters: Floats, x: Floats) -> Floats:
        return np.asarray(np.exp(-np.mean((x[:, None] - parameters[0]) ** 2, axis=2)))

    def jacobians(self, parameters: Floats, x: Floats, y: Floats) -> Floats:
        return np.asarray(2 / x.shape[1] * y[..., None] * (x[:, None] - parameters[0]))

    def input_gradient(self, parameters: Floats, jacobians: Floats, gradient: Floats) -> Floats:
        return np.asarray(-np.einsum("kn,kni->ki", gradient, jacobians))

    def parameter_gradient(self, x: Floats, jacobians: Floats, gradient: Floats) -> Floats:
        return np.asarray(np.einsum("kn,kni->ni", gradient, jacobians))[None]


NEURONS: dict[str, Neuron] = {
    kind.name: kind for kind in (Sigmoid(), Wavelet(), RadialBasis(), Linear(), Tanh())
}
