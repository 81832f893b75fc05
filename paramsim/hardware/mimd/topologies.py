"""How nodes are wired, how a message finds its way, and which collectives suit the wiring."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from paramsim.core.shares import squarest
from paramsim.core.work import Ints
from paramsim.errors import NotApplicable
from paramsim.program.collectives import algorithms
from paramsim.program.collectives.algorithms import Algorithm
from paramsim.specs import limits


class Topology(ABC):
    """Nodes 0 to p − 1 are the ranks. Any others are a host, or only pass messages on."""

    def __init__(self, p: int) -> None:
        self.p = self.size = p
        self.host = 0

    @abstractmethod
    def route(self, source: int, destination: int) -> Sequence[int]:
        """The nodes on the way, both ends included. It is always the same."""

    @abstractmethod
    def hops(self, a: Ints, b: Ints) -> Ints:
        """The length of the route between each pair."""

    def adjacent(self, a: Ints, b: Ints) -> NDArray[np.bool_]:
        return np.asarray(self.hops(a, b) == 1)

    @abstractmethod
    def algorithm(self, members: int) -> Algorithm:
        """For a group of all the ranks, or of a row or a column of them."""

    @abstractmethod
    def diameter(self) -> int: ...

    def hop(self, a: Any, b: Any) -> list[tuple[Any, Any]]:
        """The directed links between neighbours, for two nodes or two vectors of them."""
        return [(a, b)]

    @abstractmethod
    def links(self) -> Iterator[tuple[int, int]]:
        """Each once, with the lower node first."""

    def label(self, node: int) -> str:
        return str(node)

    def tree(self) -> Algorithm:
        """A spanning tree of the ranks, made of the routes from rank 0."""
        if self.p > limits.GRAPH_NODES:
            raise NotApplicable(
                f"the collective 'tree' serves at most {limits.GRAPH_NODES} nodes. Use 'auto'."
            )
        children: list[list[int]] = [[] for _ in range(self.p)]
        for rank in range(1, self.p):
            before = [node for node in self.route(0, rank)[:-1] if node < self.p]
            children[before[-1]].append(rank)
        return algorithms.tree(children, 0)


class Hypercube(Topology):
    """With p not a power of two, the first p nodes of the next larger cube."""

    def route(self, source: int, destination: int) -> Sequence[int]:
        path = [source]
        while differing := source ^ destination:
            # Dimension order, passing over a dimension whose neighbour is absent.
            while source ^ (differing & -differing) >= self.p:
                differing &= differing - 1
            source ^= differing & -differing
            path.append(source)
        return path

    def hops(self, a: Ints, b: Ints) -> Ints:
        return np.asarray(np.bitwise_count(a ^ b))

    def diameter(self) -> int:
        return (self.p - 1).bit_length()

    def links(self) -> Iterator[tuple[int, int]]:
        pairs = ((a, a ^ (1 << d)) for a in range(self.p) for d in range(self.diameter()))
        return ((a, b) for a, b in pairs if a < b < self.p)

    def algorithm(self, members: int) -> Algorithm:
        return algorithms.doubling(members)


class Grid(Topology):
    """Messages go along their row, and then along a column."""

    def __init__(self, p: int) -> None:
        super().__init__(p)
        self.rows, self.columns = squarest(p)

    def _walk(self, start: int, end: int, length: int) -> Sequence[int]:
        """The positions after `start`, up to `end`."""
        step = 1 if end > start else -1
        return range(start + step, end + step, step)

    def _distance(self, a: Ints, b: Ints, length: int) -> Ints:
        return np.asarray(np.abs(a - b))

    @staticmethod
    def _along(members: int) -> Algorithm:
        return algorithms.line(members)

    def route(self, source: int, destination: int) -> Sequence[int]:
        row, column = divmod(source, self.columns)
        to_row, to_column = divmod(destination, self.columns)
        across = [row * self.columns + c for c in self._walk(column, to_column, self.columns)]
        down = [r * self.columns + to_column for r in self._walk(row, to_row, self.rows)]
        return [source, *across, *down]

    def hops(self, a: Ints, b: Ints) -> Ints:
        down = self._distance(a // self.columns, b // self.columns, self.rows)
        across = self._distance(a % self.columns, b % self.columns, self.columns)
        return np.asarray(down + across)

    def diameter(self) -> int:
        return self.rows + self.columns - 2

    def links(self) -> Iterator[tuple[int, int]]:
        a = np.arange(self.p)
        right, below = a - a % self.columns + (a + 1) % self.columns, (a + self.columns) % self.p
        pairs = np.sort(np.stack([np.tile(a, 2), np.concatenate([right, below])], axis=1))
        return ((a, b) for a, b in np.unique(pairs[self.adjacent(*pairs.T)], axis=0).tolist())

    def algorithm(self, members: int) -> Algorithm:
        if members < self.p:
            return self._along(members)
        return algorithms.rows_then_columns(self._along, self.rows, self.columns)


class Torus(Grid):
    """Messages take the shorter way round, and the upward one on a tie."""

    def _walk(self, start: int, end: int, length: int) -> Sequence[int]:
        ahead = (end - start) % length
        end = start + (ahead if 2 * ahead <= length else ahead - length)
        return [position % length for position in super()._walk(start, end, length)]

    def _distance(self, a: Ints, b: Ints, length: int) -> Ints:
        return np.minimum((a - b) % length, (b - a) % length)

    def diameter(self) -> int:
        return self.rows // 2 + self.columns // 2

    @staticmethod
    def _along(members: int) -> Algorithm:
        return algorithms.ring(members)


class Ring(Torus):
    def __init__(self, p: int) -> None:
        super().__init__(p)
        self.rows, self.columns = 1, p

    def algorithm(self, members: int) -> Algorithm:
        return algorithms.ring(members) if members == self.p else algorithms.line(members)


class Switch(Topology):
    """Any two nodes are one hop apart. Each has one link, to the switch, which never blocks."""

    def route(self, source: int, destination: int) -> Sequence[int]:
        return [source] if source == destination else [source, destination]

    def hop(self, a: Any, b: Any) -> list[tuple[Any, Any]]:
        return [(a, self.size), (self.size, b)]

    def links(self) -> Iterator[tuple[int, int]]:
        return ((node, self.size) for node in range(self.size))

    def label(self, node: int) -> str:
        return "switch" if node == self.size else str(node)

    def hops(self, a: Ints, b: Ints) -> Ints:
        return np.asarray(a != b).view(np.uint8)

    def diameter(self) -> int:
        return 1

    def algorithm(self, members: int) -> Algorithm:
        return algorithms.doubling(members)


class Graph(Topology):
    """Any wiring. The ranks are its p lowest-numbered nodes, the host aside."""

    def __init__(self, p: int, links: Sequence[tuple[int, int]], host: int | None) -> None:
        import networkx as nx

        super().__init__(p)
        self._names = sorted({end for link in links for end in link}, key=lambda n: (n == host, n))
        index = {name: node for node, name in enumerate(self._names)}
        self.size = len(index)
        self.host = 0 if host is None else index[host]
        # Sorted, so that routes do not depend on the order of the file's lines.
        ends = [(index[a], index[b]) for a, b in links]
        self._graph: nx.Graph[int] = nx.Graph(sorted((min(pair), max(pair)) for pair in ends))
        self._diameter = 0
        self._routes: dict[int, dict[int, list[int]]] = {}

    def route(self, source: int, destination: int) -> Sequence[int]:
        import networkx as nx

        if self._graph.has_edge(source, destination):
            return [source, destination]
        if source not in self._routes:
            self._routes[source] = nx.single_source_shortest_path(self._graph, source)
        return self._routes[source][destination]

    def hops(self, a: Ints, b: Ints) -> Ints:
        return np.array([len(path) - 1 for path in map(self.route, a.tolist(), b.tolist())])

    def adjacent(self, a: Ints, b: Ints) -> NDArray[np.bool_]:
        return np.array(list(map(self._graph.has_edge, a.tolist(), b.tolist())), dtype=bool)

    def diameter(self) -> int:
        import networkx as nx

        self._diameter = self._diameter or int(nx.diameter(self._graph, usebounds=True))
        return self._diameter

    def links(self) -> Iterator[tuple[int, int]]:
        return ((min(ends), max(ends)) for ends in self._graph.edges)

    def label(self, node: int) -> str:
        return str(self._names[node])

    def algorithm(self, members: int) -> Algorithm:
        return self.tree() if members == self.p else algorithms.doubling(members)
