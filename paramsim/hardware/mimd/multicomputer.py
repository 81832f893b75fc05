"""A MIMD machine built at one size, with its constants in ticks. Both engines read this."""

from collections.abc import Callable

import numpy as np

from paramsim.collectives import algorithms
from paramsim.collectives.algorithms import Algorithm
from paramsim.collectives.operations import Communicator
from paramsim.engine.ticks import Rate, to_ticks
from paramsim.hardware.mimd.topologies import Graph, Grid, Hypercube, Ring, Switch, Topology, Torus
from paramsim.hardware.prices import Prices
from paramsim.specs.machines.mimd import Interconnect, MimdMachine
from paramsim.work import Ints

_TOPOLOGIES: dict[str, Callable[[int], Topology]] = {
    "hypercube": Hypercube,
    "ring": Ring,
    "grid": Grid,
    "torus": Torus,
    "switch": Switch,
}
_NAMED: dict[str, Callable[[int], Algorithm]] = {
    "doubling": algorithms.doubling,
    "ring": algorithms.ring,
    "line": algorithms.line,
    "direct": algorithms.direct,
    "mesh": lambda members: Grid(members).algorithm(members),
    "torus": lambda members: Torus(members).algorithm(members),
    "tree": lambda members: Hypercube(members).tree(),
}
ALGORITHMS = ("auto", *_NAMED)


class Multicomputer:
    def __init__(self, spec: MimdMachine, p: int) -> None:
        network = spec.network or Interconnect.model_validate({"bandwidth": "unlimited"})
        self.p = p
        self.topology = (
            Graph(p, spec.links, spec.host)
            if spec.topology == "graph"
            else _TOPOLOGIES[spec.topology](p)
        )
        self.prices = Prices(spec.node.costs)
        self.word = spec.node.word
        self.dma, self.half_duplex = network.dma, network.duplex == "half"
        self.shared_by_tasks = network.shared_by_tasks
        self.slowdown_holds_links = self.shared_by_tasks and network.slowdown_holds_links
        self.call = to_ticks(network.call_overhead)
        self.latency = to_ticks(network.latency)
        self.per_hop = to_ticks(network.per_hop)
        self.stores = network.switching == "store-and-forward"
        self.forwarding = to_ticks(network.forwarding) if self.stores else 0
        self.wire = Rate(network.bandwidth)

    def communicator(self, algorithm: str = "auto", groups: Ints | None = None) -> Communicator:
        """For all the ranks, or for each row of `groups` at once."""
        groups = np.arange(self.p)[None] if groups is None else np.atleast_2d(groups)
        members = groups.shape[1]
        if algorithm == "auto":
            return Communicator(self.topology.algorithm(members), groups)
        if algorithm == "tree" and members == self.p:
            return Communicator(self.topology.tree(), groups)
        return Communicator(_NAMED[algorithm](members), groups)
