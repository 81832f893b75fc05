"""One node, as a user's program sees it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from paramsim.collectives.operations import Blocks, Collective
from paramsim.engine.simulation import Activity
from paramsim.hardware.mimd.budget import require_events_budget
from paramsim.hardware.mimd.multicomputer import Multicomputer
from paramsim.hardware.mimd.rounds import Rounds
from paramsim.hardware.mimd.task import Task
from paramsim.neural.data import Patterns
from paramsim.neural.network import Network
from paramsim.neural.training import Training
from paramsim.schemes.mimd.shares import shares
from paramsim.schemes.user.operation import Operation
from paramsim.schemes.user.part import Part
from paramsim.work import Floats, Work


class Setup:
    """What all the nodes of one run share."""

    def __init__(
        self, machine: Multicomputer, network: Network, k: int, options: Mapping[str, Any]
    ) -> None:
        self.machine, self.network, self.k, self.options = machine, network, k, options
        self.world = machine.communicator()
        self.collectives: list[tuple[object, Rounds]] = []  # of this update, in order of call


class Holdings:
    """What one node keeps from update to update."""

    def __init__(self, setup: Setup, rank: int, training: Training | None) -> None:
        self.setup, self.training = setup, training
        self.held: dict[tuple[int, range], Part] = {}
        self.batch: Patterns | None = None
        self.unyielded: list[Operation] = []
        self.collectives = 0
        self.node = Node(self, rank)

    def issue(self, name: str, perform: Callable[[Task], Activity[Any]]) -> Operation:
        self.unyielded.append(Operation(name, perform))
        return self.unyielded[-1]

    def load(self, batch: Patterns) -> None:
        self.batch = batch

    def parts(self, whole: list[Floats]) -> list[Floats]:
        return [whole[layer][:, list(neurons)] for layer, neurons in self.held]

    @property
    def weights(self) -> list[Floats]:
        return [part.weights for part in self.held.values() if part.weights is not None]

    @property
    def words(self) -> float:
        layer_words = self.setup.network.layer_words
        return float(sum(layer_words(layer, len(neurons), 1) for layer, neurons in self.held))


class Node:
    """A scheme is a generator function `program(node)`, which every node runs for each update.

    Yield what `compute`, `send`, `receive` and the collectives return. Sizes are in words.
    """

    def __init__(self, holdings: Holdings, rank: int) -> None:
        self._holdings, self._setup = holdings, holdings.setup
        self.rank, self.p, self.k = rank, self._setup.machine.p, self._setup.k
        self.widths = self._setup.network.widths  # the inputs, and then each layer
        self.options = self._setup.options

    def hold(self, layer: int, neurons: slice = slice(None)) -> Part:
        """Keep a layer, or some of its neurons, in this node's memory. Layers count from 0."""
        holdings, layer = self._holdings, range(len(self.widths) - 1)[layer]
        key = layer, range(self.widths[layer + 1])[neurons]
        if key not in holdings.held:
            network = self._setup.network
            holdings.held[key] = Part(network, layer, neurons, holdings.training, holdings.issue)
        return holdings.held[key]

    def inputs(self, patterns: int | slice = slice(None)) -> Any:
        """The inputs of one pattern of the batch, or of a slice of it."""
        batch = self._holdings.batch
        return np.atleast_2d(batch.inputs[patterns]) if batch else None

    def error(
        self, y: Any, patterns: int | slice = slice(None), neurons: slice = slice(None)
    ) -> Any:
        """The outputs `y` minus their targets: the gradient that starts the backward pass."""
        batch = self._holdings.batch
        return y - np.atleast_2d(batch.targets[patterns])[:, neurons] if batch else None

    def compute(self, label: str = "compute", **counts: float) -> Operation:
        """Other work, by the kinds under `node.costs`, such as ``compute(add=250)``."""
        work = Work(**{kind: _amount(count) for kind, count in counts.items()})
        return self._holdings.issue("compute", lambda task: task.compute(work, label))

    def send(self, to: int, words: float, data: Any = None, tag: Hashable = 0) -> Operation:
        """Goes on after the call, while the message travels."""
        # A copy, as a real message is, so that the sender may go on changing its arrays.
        message = self._peer(to), _amount(words), deepcopy(data), tag
        return self._holdings.issue("send", lambda task: task.send(*message))

    def receive(self, source: int | None = None, tag: Hashable = 0) -> Operation:
        """Gives the data of the next message from `source`, or of the first from any node."""
        sender = None if source is None else self._peer(source)

        def perform(task: Task) -> Activity[Any]:
            arrival = task.receive_any(tag) if sender is None else task.receive(sender, tag)
            return (yield from arrival).data

        return self._holdings.issue("receive", perform)

    def broadcast(self, words: float, data: Any = None, root: int = 0) -> Operation:
        """Gives the root's data to every node."""
        held = {root: deepcopy(data)} if self.rank == self._peer(root) else {}
        call = "broadcast", _amount(words), root
        return self._collective(
            call, lambda: self._setup.world.broadcast(words, root), held, lambda: held[root]
        )

    def all_gather(self, words: float | Sequence[float], data: Any = None) -> Operation:
        """Gives the list of every node's data. `words` is one size, or a size for each rank."""
        sizes = np.array([_amount(size) for size in np.atleast_1d(words).tolist()])
        held = {self.rank: deepcopy(data)}
        return self._collective(
            ("all-gather", sizes.tolist()),
            lambda: self._setup.world.all_gather(sizes),
            held,
            lambda: [held[rank] for rank in range(self.p)],
        )

    def all_reduce(self, words: int, data: Any = None) -> Operation:
        """Gives the sum of every node's array."""
        held = None if data is None else dict(enumerate(np.array_split(np.ravel(data), self.p)))
        return self._collective(
            ("all-reduce", _amount(words), data is None),
            lambda: self._setup.world.all_reduce(shares(words, self.p)),
            held,
            lambda: held and np.hstack([held[i] for i in range(self.p)]).reshape(np.shape(data)),
        )

    def _collective(
        self,
        call: tuple[Any, ...],
        make: Callable[[], Collective],
        held: Blocks | None,
        result: Callable[[], Any],
    ) -> Operation:
        begun, index = self._setup.collectives, self._holdings.collectives
        self._holdings.collectives += 1
        if index == len(begun):
            require_events_budget(self._setup.machine, [collective := make()])
            begun.append((call, Rounds(collective, call[0])))
        if begun[index][0] != call:
            raise ValueError(f"this collective is {call}, but another node's is {begun[index][0]}")

        def perform(task: Task) -> Activity[Any]:
            yield from task.take_part(begun[index][1], held)
            return deepcopy(result())

        return self._holdings.issue(call[0], perform)

    def _peer(self, rank: int) -> int:
        if rank not in range(self.p):
            raise ValueError(f"there is no node {rank}: the ranks are 0 to {self.p - 1}")
        return int(rank)


def _amount(value: float) -> float:
    if not 0 <= value < np.inf:
        raise ValueError(f"a size or a count must be finite and at least 0, not {value}")
    return value
