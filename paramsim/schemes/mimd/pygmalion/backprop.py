"""Back-propagation under the Pygmalion mapping, with the rules of the thesis's Appendix 5.1.

Weights stay with their neurons. A neuron above the first layer answers its error rule with its
error and its weights, and the controller gives each neuron below the column that concerns it.
The controller has all of a softmax's sums anyway, so it normalises them, and returns the outputs.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from paramsim.core.ticks import to_seconds
from paramsim.core.usage import Usage
from paramsim.core.work import Floats, Work
from paramsim.model.layer import Layer, Pass
from paramsim.model.neurons import Linear, Softmax, WeightedSum, chained
from paramsim.model.optimiser import Optimiser
from paramsim.program.node import Node
from paramsim.schemes.mimd.pygmalion.placement import Options, candidates
from paramsim.schemes.mimd.pygmalion.rules import Data, Parallel, Rule, Serial, Slab, Stage
from paramsim.schemes.mimd.pygmalion.tasks import Tasks
from paramsim.schemes.scheme import Scheme
from paramsim.training.driver import train
from paramsim.training.job import Cell, Job, Outcome
from paramsim.training.trainer import Course


class Neurons:
    """A worker's neurons in one layer, and what they keep between rules."""

    _kept: Pass
    _dy: Floats

    def __init__(self, layer: Layer, node: Node, neurons: slice) -> None:
        self._node, self._neurons, self._part = node, neurons, node.hold(layer.depth, neurons)
        node.keep(node.k * layer.pattern_words(self._part.neurons, node.recalls))
        self._softmax = layer.neuron if isinstance(layer.neuron, Softmax) else None
        if self._softmax and node.internals.start:
            self._part.arrays.kind = replace(self._softmax, divided=True)

    def state(self, data: Data) -> list[Floats]:
        self._kept = self._part.arrays.outputs(data.shared)
        return [self._kept.y]

    def error(self, data: Data) -> tuple[Floats, Floats]:
        """An output neuron has its targets before the clock starts."""
        if self._softmax:
            assert data.own is not None
            self._kept.y = data.own
            self._dy = self._node.error(data.own, neurons=self._neurons) - data.shared
        elif data.own is None:
            self._dy = self._node.error(self._kept.y, neurons=self._neurons)
        else:
            self._dy = chained(data.shared, data.own)
        arrays = self._part.arrays
        return arrays.kind.factors(arrays.weights, arrays.jacobians(self._kept), self._dy)

    def update(self, data: Data) -> list[Floats]:
        _rate, self._kept.x = data.shared
        self._part.arrays.parameter_gradient(self._kept, self._dy)
        self._part.arrays.update()
        return []


def state_rule(layer: Layer, k: int) -> Rule:
    if isinstance(layer.neuron, Softmax):
        layer = layer._replace(neuron=Linear(layer.neuron.bias))
    return Rule(
        "state",
        layer.depth,
        layer.work(1).outputs * k,
        lambda kept: Data(kept[layer.depth]),
        Neurons.state,
        lambda kept, replies: kept.update({layer.depth + 1: replies[0]}),
        shared_words=k * layer.inputs,
        reply_words=k,
    )


def normalisation(layer: Layer, kind: Softmax, k: int, recalls: bool) -> Serial:
    """It leaves the data of the last layer's error rule."""

    def action(kept: dict[Any, Any]) -> None:
        assert layer.loss
        kept[layer.depth + 1] = y = kind.activate(kept[layer.depth + 1])
        common = 0 if kind.matched else kind.common(y, layer.loss.gradient(y, kept["targets"]))
        kept["errors"] = Data(common, y)

    common = Work() if recalls else kind.common_work(layer.neurons)
    return Serial("softmax", (kind.activation_work(layer.neurons) + common) * k, action)


def error_rule(layer: Layer, above: Layer | None, k: int) -> Rule:
    def rows(layer: Layer) -> int:
        """Other kinds of neuron send their Jacobians for the inputs, which differ by pattern."""
        return 1 if isinstance(layer.neuron, WeightedSum) else k

    gradient = above.neuron.work(above.neurons, 0).input_gradient if above else Work()
    shared, own = (k * above.neurons, rows(above) * above.neurons) if above else (0, 0)
    if isinstance(layer.neuron, Softmax):
        shared, own = 0 if layer.neuron.matched else k, k
    return Rule(
        "error",
        layer.depth,
        (layer.work(1).jacobians + (layer.loss.work(1) if layer.loss else gradient)) * k,
        lambda kept: kept.get("errors", Data()),
        Neurons.error,
        lambda kept, replies: kept.update(errors=Data(replies[0], replies[1].swapaxes(1, 2))),
        shared_words=shared,
        own_words=own,
        reply_words=k + rows(layer) * layer.inputs if layer.depth else 0,
    )


def update_rule(layer: Layer, k: int, optimiser: Optimiser) -> Rule:
    return Rule(
        "update",
        layer.depth,
        layer.work(1).update * k + optimiser.work(layer.parameters(1)),
        lambda kept: Data((kept["rate"], kept[layer.depth])),
        Neurons.update,
        shared_words=1 + k * layer.inputs,
    )


class Backpropagation(Tasks):
    def __init__(self, job: Job[Any, Any, Options]) -> None:
        network, k, recalls = job.workload.network, job.workload.k, job.workload.mode == "recall"
        layers = network.layers
        self._outputs = len(layers)
        forward: list[Stage] = [state_rule(layer, k) for layer in layers]
        if isinstance(kind := layers[-1].neuron, Softmax):
            forward.append(normalisation(layers[-1], kind, k, recalls))
        if job.workload.stopping_rule():
            outputs = k * layers[-1].neurons
            forward.append(Serial("tolerance test", Work(add=outputs, compare=outputs)))
        errors = [error_rule(*pair, k) for pair in zip(layers, [*layers[1:], None], strict=True)]
        updates = Parallel([update_rule(layer, k, network.optimiser) for layer in layers])
        stages = forward if recalls else [*forward, *errors[::-1], updates]
        slabs = [Slab(f"layer {x.depth + 1}", x.neurons, partial(Neurons, x)) for x in layers]
        super().__init__(job, slabs, stages, _inputs, len(forward))

    def _finish(self, node: Node, kept: dict[Any, Any]) -> None:
        if kept:
            node.internals.answer(slice(None), slice(None), kept[self._outputs])

    def fields(self, usage: Usage, course: Course) -> dict[str, Cell]:
        errors, updates = (int(usage.tally.get(rule, 0)) for rule in ("error", "update"))
        return self.columns | {
            "state_rules_s": to_seconds(usage.ticks - errors - updates),
            "error_rules_s": to_seconds(errors),
            "update_rules_s": to_seconds(updates),
        }


def _inputs(node: Node) -> dict[Any, Any]:
    if not (start := node.internals.start):
        return {}
    inputs, targets = node.internals.batch
    return {0: inputs, "targets": targets, "rate": np.array([start.learning_rate])}


def run(job: Job[Any, Any, Options]) -> Outcome:
    return train(job, Backpropagation(job))


SCHEME = Scheme(run, Options, ("neuron", "slab"), candidates)
