"""Back-propagation under the Pygmalion mapping, with the rules of the thesis's Appendix 5.1.

Weights stay with their neurons. A neuron above the first layer answers its error rule with its
error and its weights, and the controller gives each neuron below the column that concerns it.
"""

from functools import partial
from typing import Any

import numpy as np

from paramsim.core.ticks import to_seconds
from paramsim.core.usage import Usage
from paramsim.core.work import Floats, Work
from paramsim.model.layer import Layer, Pass
from paramsim.model.neurons import WeightedSum, chained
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
        node.keep(node.k * layer.pattern_words(self._part.neurons))

    def state(self, data: Data) -> list[Floats]:
        self._kept = self._part.arrays.outputs(data.shared)
        return [self._kept.y]

    def error(self, data: Data) -> tuple[Floats, Floats]:
        """An output neuron has its targets before the clock starts."""
        if data.own is None:
            self._dy = self._node.error(self._kept.y, neurons=self._neurons)
        else:
            self._dy = chained(data.shared, data.own)
        arrays = self._part.arrays
        return arrays.kind.factors(arrays.weights, arrays.jacobians(self._kept), self._dy)

    def update(self, data: Data) -> list[Floats]:
        _rate, self._kept.x = data.shared
        self._part.arrays.parameter_gradient(self._kept, self._dy)
        self._part.update()
        return []


def state_rule(layer: Layer, k: int) -> Rule:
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


def error_rule(layer: Layer, above: Layer | None, k: int) -> Rule:
    def rows(layer: Layer) -> int:
        """Other kinds of neuron send their Jacobians for the inputs, which differ by pattern."""
        return 1 if isinstance(layer.neuron, WeightedSum) else k

    gradient = above.neuron.work(above.neurons, 0).input_gradient if above else Work()
    return Rule(
        "error",
        layer.depth,
        (layer.work(1).jacobians + (layer.loss.work(1) if layer.loss else gradient)) * k,
        lambda kept: kept.get("errors", Data()),
        Neurons.error,
        lambda kept, replies: kept.update(errors=Data(replies[0], replies[1].swapaxes(1, 2))),
        shared_words=k * above.neurons if above else 0,
        own_words=rows(above) * above.neurons if above else 0,
        reply_words=k + rows(layer) * layer.inputs if layer.depth else 0,
    )


def update_rule(layer: Layer, k: int) -> Rule:
    return Rule(
        "update",
        layer.depth,
        layer.work(1).update * k,
        lambda kept: Data((kept["rate"], kept[layer.depth])),
        Neurons.update,
        shared_words=1 + k * layer.inputs,
    )


class Backpropagation(Tasks):
    def __init__(self, job: Job[Any, Any, Options]) -> None:
        layers, k = job.workload.network.layers, job.workload.k
        forward: list[Stage] = [state_rule(layer, k) for layer in layers]
        if job.workload.stopping_rule():
            outputs = k * layers[-1].neurons
            forward.append(Serial("tolerance test", Work(add=outputs, compare=outputs)))
        errors = [error_rule(*pair, k) for pair in zip(layers, [*layers[1:], None], strict=True)]
        stages = [*forward, *errors[::-1], Parallel([update_rule(layer, k) for layer in layers])]
        slabs = [Slab(f"layer {x.depth + 1}", x.neurons, partial(Neurons, x)) for x in layers]
        super().__init__(job, slabs, stages, _inputs, len(forward))

    def fields(self, usage: Usage, course: Course) -> dict[str, Cell]:
        errors, updates = (int(usage.tally.get(rule, 0)) for rule in ("error", "update"))
        return self.columns | {
            "state_rules_s": to_seconds(usage.ticks - errors - updates),
            "error_rules_s": to_seconds(errors),
            "update_rules_s": to_seconds(updates),
        }


def _inputs(node: Node) -> dict[Any, Any]:
    start = node.internals.start
    return {0: node.inputs(), "rate": np.array([start.learning_rate])} if start else {}


def run(job: Job[Any, Any, Options]) -> Outcome:
    return train(job, Backpropagation(job))


SCHEME = Scheme(run, Options, ("neuron", "slab"), candidates)
