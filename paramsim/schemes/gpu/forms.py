"""The kernels of back-propagation: the paper's, for one pattern, and matrix products for many."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from paramsim.core.work import Work
from paramsim.hardware.accelerator.commands import Launch
from paramsim.hardware.accelerator.waves import Kernel, Phase
from paramsim.model.network import Network
from paramsim.schemes.gpu.arrays import Arrays
from paramsim.schemes.gpu.grids import Grids, Traffic


class Form(NamedTuple):
    """A batch goes through `forward` and `backward` in `parts` parts, and then through `apply`."""

    parts: int
    forward: list[Launch[Arrays]]
    backward: list[Launch[Arrays]]
    apply: list[Launch[Arrays]]


def per_pattern(network: Network, k: int, grids: Grids) -> Form:
    """A block for each neuron and a thread for each weight. For the deltas, a thread a neuron.

    With two layers these are the paper's five kernels. For k above 1, the update kernels add to a
    sum of changes, which one more kernel applies.
    """
    neuron, layers = network.neuron, range(len(network.layers))
    term, own = neuron.work(1, 0), neuron.work(0, 1)  # for a connection, and for a neuron
    weights, kept = neuron.parameters_per_input, neuron.jacobians_per_input
    change = Arrays.update if k == 1 else Arrays.accumulate
    forward: list[Launch[Arrays]] = []
    updates: list[Launch[Arrays]] = []
    for layer, (inputs, neurons) in enumerate(pairwise(network.widths)):
        phases = grids.reduction(inputs, term.outputs + term.jacobians, Work(add=1))
        phases.append(Phase(1, own.outputs))
        kernel = Kernel(f"forward {layer + 1}", neurons, phases, inputs * (weights + 1 + kept) + 1)
        forward.append(Launch(kernel, partial(Arrays.forward, layer=layer)))
        words = inputs * (2 * weights + (kept or 1)) + 1
        kernel = Kernel(f"update {layer + 1}", neurons, [grids.spread(inputs, term.update)], words)
        updates.append(Launch(kernel, partial(change, layer=layer)))
    backward = [*_deltas(network, grids), *updates]
    if k == 1:
        return Form(1, forward, backward, [])
    kernel = grids.each("apply", network.parameters, Work(add=1), words=4)
    return Form(k, forward, backward, [Launch(kernel, partial(Arrays.apply, layers=layers))])


def _deltas(network: Network, grids: Grids) -> Iterator[Launch[Arrays]]:
    """A kernel for each hidden layer. Every block of the first finds the outputs' deltas too."""
    last, outputs = len(network.layers) - 1, network.widths[-1]
    term = network.neuron.work(1, 0).input_gradient
    errors = grids.spread(outputs, Work(add=1))
    if not last:
        kernel = Kernel("deltas", 1, [errors], 3 * outputs)
        yield Launch(kernel, partial(Arrays.deltas, layers=range(1)))
    for layer in reversed(range(last)):
        above, neurons = network.widths[layer + 2], network.widths[layer + 1]
        blocks, threads = grids.fewest_blocks(neurons)
        phases, words = [Phase(threads, term * above)], threads * (above + 2) + 3 * above
        if layer == last - 1:
            kernel, done = Kernel("deltas", blocks, [errors, *phases], words), 2
        else:
            kernel, done = Kernel(f"deltas {layer + 1}", blocks, phases, words), 1
        yield Launch(kernel, partial(Arrays.deltas, layers=range(layer, layer + done)))


def batched(network: Network, k: int, grids: Grids) -> Form:
    """Each step of each layer is one matrix product over the whole batch."""
    neuron, last = network.neuron, len(network.layers) - 1
    term, own = neuron.work(1, 0), neuron.work(0, 1)
    weights, kept = neuron.parameters_per_input, neuron.jacobians_per_input
    forward: list[Launch[Arrays]] = []
    deltas: list[Launch[Arrays]] = []
    updates: list[Launch[Arrays]] = []
    for layer, (inputs, neurons) in enumerate(pairwise(network.widths)):
        number = layer + 1
        work, traffic = term.outputs + term.jacobians, Traffic(right=weights, term=kept)
        kernel = grids.product(
            f"forward {number}", (k, inputs, neurons), work, own.outputs, traffic
        )
        forward.append(Launch(kernel, partial(Arrays.forward, layer=layer)))

        if layer == last:
            kernel = grids.each(f"deltas {number}", k * neurons, Work(add=1), words=3)
        else:
            shape = k, network.widths[layer + 2], neurons
            traffic = Traffic(result=2, term=min(kept, 1))
            kernel = grids.product(f"deltas {number}", shape, term.input_gradient, Work(), traffic)
        deltas.append(Launch(kernel, partial(Arrays.deltas, layers=range(layer, number))))

        shape, traffic = (neurons, k, inputs), Traffic(result=2 * weights, term=kept)
        kernel = grids.product(f"update {number}", shape, term.update, Work(), traffic)
        updates.append(Launch(kernel, partial(Arrays.update, layer=layer)))
    return Form(1, forward, [*reversed(deltas), *updates], [])


FORMS = {"per-pattern": per_pattern, "batched": batched}
