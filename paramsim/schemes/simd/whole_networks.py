"""Training decomposition: each element runs the whole network on a pattern of its own."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Annotated

from paramsim.core.work import Floats
from paramsim.hardware.simd.array import Variable
from paramsim.schemes.scheme import Scheme
from paramsim.schemes.simd.mapping import ArrayOptions, Mapping, Site, held
from paramsim.schemes.simd.trainer import ArrayJob, execute
from paramsim.specs.reading.fields import OneOf
from paramsim.training.job import Cell, Outcome


class Options(ArrayOptions):
    # In the thesis the host keeps the weights, and sends each down the instruction path.
    weights: Annotated[str, OneOf("host", "array")] = "host"


class Networks(Mapping):
    """Neurons and weights lie along each element's memory, and the patterns across the array."""

    def __init__(self, site: Site, on_host: bool) -> None:
        super().__init__(site, min(site.k, site.array.p))
        self.on_host = on_host
        self.weights = [
            self.array.variable((neurons, inputs), site.weights and site.weights[layer], serial=2)
            for layer, (inputs, neurons) in enumerate(pairwise(self.widths))
        ]
        self.changes: dict[int, Variable] = {}
        if not on_host:
            words = site.network.connections * (1 if self.rounds == 1 else 2)
            self.array.reserve(-(-words // self.array.machine.element.block))

    def neurons(self, level: int, values: Floats | None) -> Variable:
        shape = self.widths[level], self.copies
        return self.array.variable(shape, None if values is None else values.T, serial=1)

    def weighted_sums(self, layer: int, inputs: Variable) -> Variable:
        return self.array.accumulate(self._zero(layer + 1), "oi,ic->oc", self._fetch(layer), inputs)

    def input_errors(self, layer: int, deltas: Variable) -> Variable:
        return self.array.accumulate(self._zero(layer), "oi,oc->ic", self._fetch(layer), deltas)

    def learn(self, layer: int, inputs: Variable, deltas: Variable) -> None:
        """The only communication among the elements: a sum over the array for each weight."""
        sums = self.array.outer_sums(deltas, inputs, self.copies)
        change = self.array.view(lambda v: v[..., 0], sums.shape[:2], 2, sums)
        if self.on_host:
            self.array.to_host(change)
        else:
            self.array.announce(change)
        before = self.changes.get(layer, self.weights[layer])
        self.changes[layer] = self.array.add_in_place(before, change, self.on_host)

    def apply(self) -> None:
        self.weights = [self.changes.pop(layer) for layer in self.layers]

    def networks(self) -> list[list[Floats]]:
        return [[held(matrix) for matrix in self.weights]]

    def _zero(self, level: int) -> Variable:
        return self.array.variable((self.widths[level], self.copies), serial=1)

    def _fetch(self, layer: int) -> Variable:
        matrix = self.weights[layer]
        return self.array.from_host(matrix.shape, matrix.values, 2) if self.on_host else matrix


def run(job: ArrayJob[Options]) -> Outcome:
    return execute(job, partial(Networks, on_host=job.options.weights == "host"), job.workload.k)


def candidates(job: ArrayJob[Options]) -> Iterator[dict[str, Cell]]:
    for weights in ("host", "array"):
        yield {"weights": weights, "k": max(job.workload.k, job.p)}


SCHEME = Scheme(run, Options, ("pattern",), candidates)
