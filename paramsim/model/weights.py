"""The weights that learning starts from, and the named arrays that files keep them in."""

from __future__ import annotations  # numpy.random then loads only for numerics

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from paramsim.core.work import Floats, Ints
from paramsim.model.network import FeedForward, Network
from paramsim.model.neurons import Neuron

if TYPE_CHECKING:
    from paramsim.model.data.patterns import Scaling
    from paramsim.model.graph import Graph

SCALING = ("input_offset", "input_spread")  # the names of a Scaling's two arrays
_PARAMETERS = {"wavelet": ("dilation", "translation"), "rbf": ("centre",)}


@dataclass(frozen=True)
class StoredWeights:
    """A network's arrays, from a file. The digest stands for them in keys and comparisons."""

    digest: str
    arrays: tuple[Floats, ...] = field(compare=False, repr=False)
    scaling: Scaling | None = field(default=None, compare=False, repr=False)  # they were trained on
    classes: tuple[str, ...] = field(default=(), compare=False, repr=False)


def first_weights(
    network: FeedForward, stored: StoredWeights | None, rng: np.random.Generator, spread: float
) -> list[Floats]:
    return list(stored.arrays) if stored else network.initial(rng, spread)


class Block(NamedTuple):
    """A layer or a slab as a file has it: (inputs × neurons), or if sparse, a value a wire."""

    label: str  # a layer's number, or a slab's name
    kind: Neuron
    inputs: int
    neurons: int
    wires: Ints | None = None  # rows of (input, neuron), neuron after neuron

    @property
    def names(self) -> list[str]:
        return [f"{name}_{self.label}" for name in _PARAMETERS.get(self.kind.name, ("weight",))]

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        shape = (self.inputs, self.neurons) if self.wires is None else (len(self.wires),)
        bias = {f"bias_{self.label}": (self.neurons,)} if self.kind.bias else {}
        return dict.fromkeys(self.names, shape) | bias

    def named(self, weights: Iterator[Floats]) -> dict[str, Floats | Ints]:
        """Takes its own arrays from those of the network."""
        own = [next(weights) for _ in range(1 if self.wires is None else self.neurons)]
        bare = [array[..., :-1] for array in own] if self.kind.bias else own
        values = bare[0].mT if self.wires is None else np.concatenate(bare, axis=2)[:, 0]
        named: dict[str, Floats | Ints] = dict(zip(self.names, values, strict=True))
        if self.kind.bias:
            named[f"bias_{self.label}"] = np.concatenate([array[0, :, -1] for array in own])
        return named if self.wires is None else named | {f"wires_{self.label}": self.wires}

    def arrays(self, named: Mapping[str, Floats]) -> list[Floats]:
        """The reverse of `named`."""
        values = np.stack([named[name] for name in self.names])
        if self.wires is None:
            own = [values.mT]
        else:
            ends = np.cumsum(np.bincount(self.wires[:, 1]))
            own = np.split(values[:, None], ends[:-1], axis=2)
        if self.kind.bias:
            biases = named[f"bias_{self.label}"].reshape(len(own), 1, -1, 1)
            own = [np.concatenate(pair, axis=2) for pair in zip(own, biases, strict=True)]
        return [np.ascontiguousarray(array, np.float64) for array in own]


def blocks(network: FeedForward) -> list[Block]:
    from paramsim.model.graph import Graph

    if isinstance(network, Graph):
        return list(_slabs(network))
    assert isinstance(network, Network)
    return [Block(str(x.depth), x.neuron, x.inputs, x.neurons) for x in network.layers]


def _slabs(graph: Graph) -> Iterator[Block]:
    """A slab's inputs are counted through the slabs that it reads, in the order that it does."""
    for index, group in groupby(graph.bundles, lambda bundle: bundle.slab):
        slab, bundles = graph.slabs[index], list(group)
        sources = np.concatenate([graph.neurons(p.source) for p in slab.projections])
        wires = None
        if not all(projection.is_full for projection in slab.projections):
            places = np.empty(graph.starts[-1], np.int64)
            places[sources] = np.arange(len(sources))
            inputs = places[np.concatenate([bundle.inputs for bundle in bundles])]
            neurons = np.repeat(np.arange(slab.size), [len(bundle.inputs) for bundle in bundles])
            wires = np.stack([inputs, neurons], axis=1)
        yield Block(slab.name, bundles[0].kind, len(sources), slab.size, wires)


def named_arrays(network: FeedForward, weights: list[Floats]) -> dict[str, Floats | Ints]:
    left = iter(weights)
    return {name: array for block in blocks(network) for name, array in block.named(left).items()}
