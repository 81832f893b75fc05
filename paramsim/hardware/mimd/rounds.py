"""A collective's rounds as each node looks them up."""

from collections.abc import Iterator
from itertools import repeat, tee
from typing import Any, TypeAlias

import numpy as np

from paramsim.collectives.operations import Blocks, Collective
from paramsim.engine.ticks import rounded
from paramsim.hardware.mimd.links import Message
from paramsim.hardware.mimd.world import World
from paramsim.work import Ints, Work

# A rank's part in a round: what it sends, what it receives, and the ticks for adding that.
Turn: TypeAlias = tuple[Message | None, Message | None, int]


class Rounds:
    """Makes a round for its first node and drops it after its last, so memory stays O(p)."""

    def __init__(self, collective: Collective, label: str) -> None:
        self._collective, self._label = collective, label
        self._readers: list[Iterator[dict[int, Turn]]] = []  # one for each rank yet to start

    def turns(self, rank: int, world: World, held: Blocks | None) -> Iterator[Turn]:
        if not self._readers:
            indices = range(len(self._collective))
            rounds = (self._made(index, world, held is not None) for index in indices)
            self._readers = list(tee(rounds, self._collective.groups.size))
        turns = map(dict.pop, self._readers.pop(), repeat(rank))
        return turns if held is None else self._with_data(turns, held)

    def _with_data(self, turns: Iterator[Turn], held: Blocks) -> Iterator[Turn]:
        """Fills each message before its turn, and empties it afterwards."""
        for outgoing, incoming, additions in turns:
            if outgoing:
                messages, position = outgoing.data
                outgoing.data = self._collective.pack(held, messages, position), messages.direction
            yield outgoing, incoming, additions
            if incoming:
                self._collective.unpack(held, *incoming.data)

    def _made(self, index: int, world: World, numerics: bool) -> dict[int, Turn]:
        machine, messages = world.machine, self._collective.round(index)
        source, destination = messages.source.tolist(), messages.destination.tolist()
        size = messages.words * machine.word
        wire, sizes = machine.wire.each(size).tolist(), rounded(size).tolist()
        world.messages += len(sizes)
        world.bytes += sum(sizes)
        passages = world.links.passages(messages.source, messages.destination)
        labels = repeat(self._label)
        made: list[Any] = list(map(Message, source, destination, sizes, wire, labels, passages))
        for position, message in enumerate(made if numerics else ()):
            message.data = messages, position
        if machine.shared_by_tasks:
            for message in made:
                world.slow_down(message, message.sender)
        made.append(None)  # at position -1, for a rank that has no message
        work = Work(add=messages.words) if messages.direction == "sum" else Work()
        additions = np.append(machine.prices.each(work, len(source)), 0)
        ranks = self._collective.groups.ravel()
        sent, received = (_positions(ends, machine.p) for ends in messages[:2])
        turns = zip(
            map(made.__getitem__, sent[ranks].tolist()),
            map(made.__getitem__, received[ranks].tolist()),
            additions[received[ranks]].tolist(),
            strict=True,
        )
        return dict(zip(ranks.tolist(), turns, strict=True))


def _positions(ranks: Ints, p: int) -> Ints:
    positions = np.full(p, -1)
    positions[ranks] = np.arange(len(ranks))
    return positions
