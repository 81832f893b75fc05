"""A network laid on the array: what each back-propagation scheme provides."""

from abc import ABC, abstractmethod
from typing import Annotated, NamedTuple

from paramsim.core.shares import pieces
from paramsim.core.work import Floats
from paramsim.hardware.simd.array import Array, Variable
from paramsim.model.network import Network
from paramsim.model.neurons import WeightedSum
from paramsim.specs.reading.fields import OneOf, Spec


class ArrayOptions(Spec):
    # Where the training set is kept. The papers' programs load it before the clock starts.
    inputs: Annotated[str, OneOf("array", "host")] = "array"


class Site(NamedTuple):
    """What a mapping is built from."""

    array: Array
    network: Network
    weights: list[Floats] | None  # None without numerics
    k: int


class Mapping(ABC):
    """A batch of k goes through in rounds of `copies` patterns, and is then applied."""

    weights: list[Variable]

    def __init__(self, site: Site, copies: int) -> None:
        assert isinstance(site.network.neuron, WeightedSum)
        self.array, self.neuron, self.widths = site.array, site.network.neuron, site.network.widths
        self.layers = range(len(self.widths) - 1)
        self.k, self.copies, self.rounds = site.k, copies, pieces(site.k, copies)

    @abstractmethod
    def neurons(self, level: int, values: Floats | None) -> Variable:
        """Lay out (copies, width) values of a level of neurons. Level 0 is the inputs."""

    @abstractmethod
    def weighted_sums(self, layer: int, inputs: Variable) -> Variable: ...

    @abstractmethod
    def input_errors(self, layer: int, deltas: Variable) -> Variable:
        """The product with the transposed weights."""

    @abstractmethod
    def learn(self, layer: int, inputs: Variable, deltas: Variable) -> None:
        """Add the outer product to the weights, or keep it for `apply`."""

    @abstractmethod
    def apply(self) -> None:
        """End the batch."""

    @abstractmethod
    def networks(self) -> list[list[Floats]]:
        """The weights of each separate copy, as (outputs, inputs) matrices."""

    def held_values(self) -> int:
        """How many numbers one version of the weights is, with numerics on."""
        return sum(matrix.size for matrix in self.weights)

    def fields(self) -> dict[str, int]:
        return {"copies": self.copies}

    def forward(self, inputs: Variable) -> list[tuple[Variable, Variable]]:
        """Each level's values, and the sums that they came from."""
        values = [(inputs, inputs)]
        for layer in self.layers:
            self.array.step(f"forward {layer + 1}")
            sums = self.weighted_sums(layer, values[-1][0])
            values.append((self.activate(layer, sums), sums))
        return values

    def activate(self, layer: int, sums: Variable) -> Variable:
        return self.array.apply(self.neuron.activate, sums, **self.neuron.array_operations[0])

    def backward(self, values: list[tuple[Variable, Variable]], errors: Variable) -> None:
        """`errors` are the loss's gradient for the outputs, times minus the learning rate."""
        slope, counts = self.neuron.slope, self.neuron.array_operations[1]
        for layer in reversed(self.layers):
            self.array.step(f"backward {layer + 1}")
            deltas = self.array.apply(
                lambda e, y, sums: e * slope(y, sums), errors, *values[layer + 1], **counts
            )
            if layer:
                errors = self.input_errors(layer, deltas)
            self.array.step(f"update {layer + 1}")
            self.learn(layer, values[layer][0], deltas)


def held(variable: Variable) -> Floats:
    """The values of a variable in a run with numerics."""
    assert variable.values is not None
    return variable.values
