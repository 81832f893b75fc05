"""A graph laid out on nodes: each node's share of the work, and who needs whose outputs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from paramsim.core.work import Count, Floats, Ints
from paramsim.errors import NotApplicable
from paramsim.model.graph import Graph
from paramsim.model.neurons import Steps

_MOST_NEURONS = 2**22
_MOST_WIRES = 2**23
_MOST_CELLS = 2**25  # in the tables of readers


class Audience(NamedTuple):
    """Neurons in groups that travel together, and the nodes that read each group."""

    neurons: Ints
    group: Ints  # of each neuron
    owner: Ints  # of each group
    size: Floats  # of each group
    readers: NDArray[np.bool]  # group × node, without the owner

    def between(self, owner: int, reader: int) -> Ints:
        """The neurons of one node that another reads."""
        groups = (self.owner == owner) & self.readers[:, reader]
        return self.neurons.compress(groups[self.group])

    def values(self) -> dict[tuple[int, int], float]:
        """How many those are, for each owner and reader."""
        p = self.readers.shape[1]
        groups, readers = np.nonzero(self.readers)
        codes, pair = np.unique(self.owner[groups] * p + readers, return_inverse=True)
        counts = np.bincount(pair, self.size[groups]).tolist()
        return {divmod(code, p): count for code, count in zip(codes.tolist(), counts, strict=True)}


def require_tractable(graph: Graph, p: int) -> None:
    """A mapping places every neuron, and follows every sparse connection."""
    sparse = [(i, j) for i in graph.kinds for j in graph.slabs[i].projections if not j.is_full]
    read_sparsely = {projection.source for _, projection in sparse}
    groups = sum(
        graph.slabs[i].size if i in read_sparsely else min(graph.slabs[i].size, p)
        for i in graph.kinds
    )
    for count, most, what in (
        (sum(graph.slabs[i].size for i in graph.kinds), _MOST_NEURONS, "neurons"),
        (sum(graph.count(*wires) for wires in sparse), _MOST_WIRES, "sparse connections"),
        (groups * p, _MOST_CELLS, "pairs of a node and a group of neurons"),
    ):
        if count > most:
            raise NotApplicable(
                f"this mapping would follow {count:,} {what}, past the limit of {most:,}. Use "
                "fewer nodes, a smaller network, or 'layers:' with the vertical mapping."
            )


class Layout:
    def __init__(
        self, graph: Graph, owners: dict[int, Ints], p: int, k: int, recalls: bool = False
    ) -> None:
        """`owners` gives the node of each neuron, for each slab that computes."""
        self.graph, self.owners, self.p, self.k = graph, owners, p, k
        self.shares = {slab: self._tally(owners[slab]) for slab in graph.kinds}
        self.work: dict[int, Steps] = {}  # for k patterns, as vectors over the nodes
        self.parameters: dict[int, Count] = {}
        self.words: Count = np.zeros(p)
        # By source and target slab: the source neuron and the reading node of each connection.
        self._wires: dict[tuple[int, int], tuple[Ints, Ints]] = {}
        for slab, neurons in self.shares.items():
            connections: list[Count] = []
            for projection in graph.slabs[slab].projections:
                if projection.is_full:
                    connections.append(neurons * graph.slabs[projection.source].size)
                else:
                    sources, targets = graph.wires(slab, projection)
                    self._wires[projection.source, slab] = sources, owners[slab][targets]
                    connections.append(self._tally(owners[slab][targets]))
            self.work[slab] = Steps(*(w * k for w in graph.slab_work(slab, neurons, connections)))
            self.parameters[slab] = graph.kinds[slab].parameters(sum(connections), neurons)
            self.words = self.words + graph.slab_words(slab, neurons, connections, k, recalls)
        # The nodes that have a softmax's neurons.
        last = self.shares[len(graph.slabs) - 1]
        self.softmax_nodes: list[int] = np.flatnonzero(last).tolist() if graph.softmax else []

    def _tally(self, nodes: Ints) -> Floats:
        return np.bincount(nodes, minlength=self.p).astype(np.float64)

    def audience(self, slab: int) -> Audience:
        """Under full projections a node's neurons are one group. Under a sparse one, each is."""
        owners, targets = self.owners[slab], self.graph.readers[slab]
        if any((slab, target) in self._wires for target in targets):
            owner, group = owners, np.arange(len(owners))
        else:
            owner, group = np.unique(owners, return_inverse=True)
        readers = np.zeros((len(owner), self.p), dtype=bool)
        for target in targets:
            if (slab, target) in self._wires:
                readers[self._wires[slab, target]] = True
            else:
                readers |= self.shares[target] > 0
        readers[np.arange(len(owner)), owner] = False
        size = np.bincount(group).astype(np.float64)
        return Audience(self.graph.neurons(slab), group, owner, size, readers)

    def feeds(self, source: int, target: int) -> tuple[Ints, Ints]:
        """Each node with neurons of `source`, paired with each whose `target` reads any."""
        if (source, target) in self._wires:
            neurons, readers = self._wires[source, target]
            return np.divmod(np.unique(self.owners[source][neurons] * self.p + readers), self.p)
        holders, readers = (np.flatnonzero(self.shares[slab]) for slab in (source, target))
        holders, readers = np.broadcast_arrays(holders[:, None], readers)
        return holders, readers


def joined(audiences: list[Audience]) -> Audience:
    firsts = np.cumsum([0, *(len(audience.owner) for audience in audiences)])
    renumbered = (a._replace(group=a.group + f) for a, f in zip(audiences, firsts, strict=False))
    return Audience(*map(np.concatenate, zip(*renumbered, strict=True)))
