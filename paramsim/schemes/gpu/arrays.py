"""The arrays of back-propagation on a device, and what each kernel and copy does to them."""

from collections.abc import Iterator
from dataclasses import replace

from paramsim.core.work import Floats
from paramsim.model.data.patterns import Patterns
from paramsim.model.layer import Pass
from paramsim.model.neurons import Neuron, Softmax
from paramsim.model.reference import Training


class Arrays:
    """A kernel takes one `part` of the patterns on the device: a row of them, or with None, all."""

    def __init__(self, training: Training) -> None:
        kinds = (_divided(layer.neuron) for layer in training.network.layers)
        self.layers = list(map(training.neurons, kinds, training.weights))
        self._loss, self._last = training.network.loss, len(self.layers) - 1
        self.part: int | None = None
        self._passes: dict[tuple[int | None, int], Pass] = {}
        self._gradients: dict[int, Floats] = {}  # for each layer's outputs
        self.coming: Iterator[Patterns] = iter(())  # what the host has yet to copy
        self.fetched: list[Floats] = []  # the answers that have reached the host

    def send(self) -> None:
        """Into the spare buffer, which no kernel reads."""
        self._spare = next(self.coming)

    def swap(self) -> None:
        self.patterns = self._spare

    def send_and_swap(self) -> None:
        self.send()
        self.swap()

    def forward(self, layer: int) -> None:
        x = self._passes[self.part, layer - 1].y if layer else self._own(self.patterns.inputs)
        self._passes[self.part, layer] = self.layers[layer].outputs(x)

    def normalise(self, kind: Softmax) -> None:
        kept = self._passes[self.part, self._last]
        kept.y = kind.normalised(kept.y, kind.log_total(kept.y))

    def fetch(self) -> None:
        self.fetched.append(self._passes[self.part, self._last].y)

    def deltas(self, layers: range) -> None:
        for layer in reversed(layers):
            if layer == self._last:
                self._gradients[layer] = self._errors()
            else:
                above = self._passes[self.part, layer + 1], self._gradients[layer + 1]
                self._gradients[layer] = self.layers[layer + 1].input_gradient(*above)

    def accumulate(self, layer: int) -> None:
        self.layers[layer].parameter_gradient(
            self._passes[self.part, layer], self._gradients[layer]
        )

    def apply(self, layers: range) -> None:
        for layer in layers:
            self.layers[layer].update()

    def update(self, layer: int) -> None:
        self.accumulate(layer)
        self.layers[layer].update()

    def _errors(self) -> Floats:
        y, kind = self._passes[self.part, self._last].y, self.layers[-1].kind
        errors = self._loss.gradient(y, self._own(self.patterns.targets))
        if isinstance(kind, Softmax) and not kind.matched:
            return errors - kind.common(y, errors)
        return errors

    def _own(self, values: Floats) -> Floats:
        return values if self.part is None else values[self.part : self.part + 1]


def _divided(kind: Neuron) -> Neuron:
    """A softmax's neurons are in different blocks, so another kernel must normalise them."""
    return replace(kind, divided=True) if isinstance(kind, Softmax) else kind
