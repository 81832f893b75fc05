"""A rectangle of one layer's weights, held by one node."""

from paramsim.core.shares import Share
from paramsim.core.work import Floats, Work
from paramsim.errors import NotApplicable
from paramsim.model.layer import Layer, Pass
from paramsim.model.neurons import Linear, WeightedSum
from paramsim.program.operations import Compute
from paramsim.program.parts.part import Weights
from paramsim.program.state import State
from paramsim.program.tensor import Tensor


class Tile(Weights):
    """It multiplies, as linear neurons would. The node that gets a whole sum activates it."""

    def __init__(self, state: State, layer: Layer, inputs: Share, neurons: Share) -> None:
        if not isinstance(layer.neuron, WeightedSum):
            raise NotApplicable(
                f"tiles divide matrix-vector products, and {layer.neuron.name} neurons have none. "
                "Use cco or pattern."
            )
        super().__init__(state, layer._replace(neuron=Linear()), inputs, neurons)
        self._kind, self.inputs = layer.neuron, inputs
        self._kept: Pass | None = None
        self._slopes: Floats

    def products(self, x: Tensor) -> Compute:
        """Gives this tile's terms of the neurons' weighted sums."""

        def result() -> Tensor:
            self._enter(x.patterns.size)
            self._kept = self._neurons.outputs(x.array) if self._neurons else None
            return Tensor(
                x.patterns, self.share.size, self._kept.y if self._kept else None, self.share
            )

        return self._timed("products", Work(dot=x.words * self.share.size), result)

    def activate(self, sums: Tensor) -> Compute:
        """Gives the outputs, on a node that holds the sums."""

        def result() -> Tensor:
            if sums.values is None:
                return sums
            y = self._kind.activate(sums.values)
            self._slopes = self._kind.slope(y, sums.values)
            return sums._replace(values=y)

        return self._timed("activation", self._kind.activation_work(sums.words * sums.held), result)

    def deltas(self, dy: Tensor) -> Compute:
        """Gives the gradient for the sums, on the node that activated them."""
        loss = self._layer.loss

        def result() -> Tensor:
            return dy if dy.values is None else dy._replace(values=dy.values * self._slopes)

        return self._timed("errors", loss.work(dy.words * dy.held) if loss else Work(), result)

    def learn(self, deltas: Tensor) -> Compute:
        """Updates the weights, and gives this tile's terms of the gradient for its inputs."""

        def result() -> Tensor:
            self._leave(deltas.patterns.size)
            dx = None
            if self._kept:
                dx = self.arrays.input_gradient(self._kept, deltas.array) if self.layer else None
                self.arrays.parameter_gradient(self._kept, deltas.array)
            self.update()
            return Tensor(deltas.patterns, self.inputs.size, dx, self.inputs)

        terms = deltas.patterns.size * self.inputs.size * self.share.size
        work = Work(update=terms, dot=terms if self.layer else 0)
        return self._timed("gradients and update", work, result)
