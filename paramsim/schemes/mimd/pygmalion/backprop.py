"""Back-propagation under the Pygmalion mapping, with the rules of the thesis's Appendix 5.1.

Weights stay with their neurons. A neuron above the first layer answers its error rule with its
error and its weights, and the controller gives each neuron below the column that concerns it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from paramsim.engine.ticks import to_seconds
from paramsim.engine.usage import Usage
from paramsim.hardware.mimd.multicomputer import Multicomputer
from paramsim.neural.data import Patterns
from paramsim.neural.network import Network
from paramsim.neural.neurons import WeightedSum
from paramsim.neural.training import Training
from paramsim.schemes.mimd.program import BackpropJob, train
from paramsim.schemes.mimd.pygmalion.placement import Options, Placement, candidates
from paramsim.schemes.mimd.pygmalion.rules import Data, Parallel, Rule, Serial, Slab, Stage
from paramsim.schemes.mimd.pygmalion.tasks import Held, Tasks
from paramsim.schemes.numerics import require_patience
from paramsim.schemes.scheme import Outcome, Scheme
from paramsim.schemes.shortage import shortage
from paramsim.work import Floats, Work


class WorkerNeuron:
    """One neuron. Its arrays have the shapes of a block of one."""

    def __init__(self, training: Training, layer: int, index: int) -> None:
        self._kind = training.network.neuron
        self.parameters = training.weights[layer][:, [index]]
        self.targets: Floats  # of an output neuron, loaded before the clock starts

    def state(self, x: Floats, _: None) -> Floats:
        self._y = self._kind.outputs(self.parameters, x)
        self._jacobians = self._kind.jacobians(self.parameters, x, self._y)
        return self._y

    def error(self, errors: Floats | None, column: Floats) -> tuple[Floats, Floats]:
        """Returns two factors, whose product is its share of the gradient for its inputs."""
        if errors is None:
            self._gradient = self._y - self.targets
        else:
            self._gradient = np.sum(errors * column, axis=1, keepdims=True)
        if isinstance(self._kind, WeightedSum):
            return self._gradient * self._jacobians, self.parameters[0].copy()
        ones = np.ones_like(self._gradient)
        return self._gradient, self._kind.input_gradient(self.parameters, self._jacobians, ones)

    def update(self, given: tuple[float, Floats], _: None) -> None:
        rate, x = given
        self.parameters -= rate * self._kind.parameter_gradient(x, self._jacobians, self._gradient)


class Relay:
    """What the controller keeps between rules."""

    def __init__(self, inputs: Floats, learning_rate: float) -> None:
        self._states, self._rate = [inputs], learning_rate
        self._errors = Data()

    def inputs(self, layer: int) -> Data:
        return Data(self._states[layer])

    def take_states(self, replies: list[Floats]) -> None:
        self._states.append(np.hstack(replies))

    def errors(self) -> Data:
        return self._errors

    def take_errors(self, replies: list[tuple[Floats, Floats]]) -> None:
        errors, weights = zip(*replies, strict=True)
        self._errors = Data(np.hstack(errors), list(np.stack(weights).transpose(2, 1, 0)))

    def rate_and_inputs(self, layer: int) -> Data:
        return Data((self._rate, self._states[layer]))


class Holdings:
    """What all the tasks hold. Only messages pass values between the relay and the neurons."""

    def __init__(self, training: Training) -> None:
        self._rate = training.learning_rate
        self.neurons = [
            [WorkerNeuron(training, layer, i) for i in range(width)]
            for layer, width in enumerate(training.network.widths[1:])
        ]

    def load(self, batch: Patterns) -> None:
        self.relay = Relay(batch.inputs, self._rate)
        for i, neuron in enumerate(self.neurons[-1]):
            neuron.targets = batch.targets[:, [i]]

    def parts(self, whole: list[Floats]) -> list[Floats]:
        return whole

    @property
    def weights(self) -> list[Floats]:
        return [np.hstack([neuron.parameters for neuron in layer]) for layer in self.neurons]


def state_rule(network: Network, layer: int, k: int) -> Rule[Relay, WorkerNeuron]:
    return Rule(
        "state",
        layer,
        network.layer_work(layer, 1).outputs * k,
        WorkerNeuron.state,
        partial(Relay.inputs, layer=layer),
        Relay.take_states,
        shared_words=k * network.widths[layer],
        reply_words=k,
    )


def error_rule(network: Network, layer: int, k: int) -> Rule[Relay, WorkerNeuron]:
    above = 0 if layer == len(network.layers) - 1 else network.widths[layer + 2]
    # Other kinds of neuron send their Jacobians for the inputs, which differ for each pattern.
    rows = 1 if isinstance(network.neuron, WeightedSum) else k
    gradient = network.neuron.work(above, 0).input_gradient if above else Work(add=1)
    return Rule(
        "error",
        layer,
        (network.layer_work(layer, 1).jacobians + gradient) * k,
        WorkerNeuron.error,
        Relay.errors,
        Relay.take_errors,
        shared_words=k * above,
        own_words=rows * above,
        reply_words=k + rows * network.widths[layer] if layer else 0,
    )


def update_rule(network: Network, layer: int, k: int) -> Rule[Relay, WorkerNeuron]:
    return Rule(
        "update",
        layer,
        network.layer_work(layer, 1).update * k,
        WorkerNeuron.update,
        partial(Relay.rate_and_inputs, layer=layer),
        shared_words=1 + k * network.widths[layer],
    )


def run(job: BackpropJob[Options]) -> Outcome:
    workload, network, k = job.workload, job.workload.network, job.workload.k
    layers, goal = range(len(network.layers)), workload.stopping_rule()
    forward: list[Stage] = [state_rule(network, layer, k) for layer in layers]
    if goal:
        outputs = k * network.widths[-1]
        forward.append(Serial("tolerance test", Work(add=outputs, compare=outputs)))
    backward = [error_rule(network, layer, k) for layer in reversed(layers)]
    stages = [*forward, *backward, Parallel([update_rule(network, layer, k) for layer in layers])]
    slabs = [
        Slab(f"layer {i + 1}", network.widths[i + 1], partial(network.layer_words, i, patterns=k))
        for i in layers
    ]
    machine = Multicomputer(job.machine, job.p)
    placement = Placement(machine, job.options, slabs, stages)
    stage_ticks: list[int] = []

    def update(held: Sequence[Holdings] | None) -> Usage:
        tasks = Tasks(placement, stages, Held(held[0].relay, held[0].neurons) if held else None)
        usage = tasks.run(machine, job.record)
        stage_ticks[:] = tasks.stage_ticks
        return usage

    def check() -> Usage:
        return Tasks(placement, forward).run(machine, job.record)

    if job.numerics:
        require_patience(workload.updates, sum(slab.neurons for slab in slabs))
    outcome = train(
        job, placement.words(), lambda start: [Holdings(start)], update, check, placement.fields()
    )
    errors = sum(stage_ticks[len(forward) : -1]) * outcome.updates
    updates = stage_ticks[-1] * outcome.updates
    times = {
        "state_rules_s": to_seconds(outcome.usage.ticks - errors - updates),
        "error_rules_s": to_seconds(errors),
        "update_rules_s": to_seconds(updates),
    }
    buffer, memory = placement.buffer_words * machine.word, job.machine.node.memory
    if buffer > memory:  # more nodes, the usual cure, would not help
        reason = (
            f"to pass on one rule's data, the controller {shortage(buffer, memory)}. Make the "
            "layers or k smaller, or use cco."
        )
        outcome = replace(outcome, reason=reason)
    return replace(outcome, fields={**outcome.fields, **times})


SCHEME = Scheme(run, Options, ("neuron", "slab"), candidates)
