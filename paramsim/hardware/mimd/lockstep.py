"""The lockstep engine: all nodes' clocks in one vector, advanced a round at a time.

It gives the ticks of the events engine because of two facts. A node ends a round only when its own
message has left and its incoming one has arrived, so messages between neighbours meet on a link
only within a round. And a collective interrupts computation, so it runs as if it were alone.
"""

from collections.abc import Sequence

import numpy as np

from paramsim.collectives.operations import Blocks, Collective, Round
from paramsim.engine.ticks import exact_sum, later, rounded
from paramsim.engine.usage import Usage
from paramsim.errors import NotApplicable
from paramsim.hardware.mimd.budget import require_lockstep_budget
from paramsim.hardware.mimd.multicomputer import Multicomputer
from paramsim.hardware.mimd.steps import Communicate, Compute, State, Step, collectives_of
from paramsim.hardware.mimd.topologies import Switch
from paramsim.work import Floats, Ints, Work


class NotLockstep(NotApplicable):
    def __init__(self, reason: str) -> None:
        super().__init__(f"the lockstep engine does not apply: {reason}. Use the events engine.")


def run(
    machine: Multicomputer, steps: Sequence[Step[State]], states: Sequence[State] | None = None
) -> Usage:
    require_lockstep_budget(collectives_of(steps))
    clocks = _Clocks(machine)
    for step in steps:
        if isinstance(step, Compute):
            clocks.compute(step.work)
        else:
            clocks.communicate(step.collective, step.beside.work if step.beside else None)
    # Only now, so that a refusal above leaves the data as it was for the events engine.
    if states is not None:
        for step in steps:
            _act(step, states)
    return clocks.usage()


def _act(step: Step[State], states: Sequence[State]) -> None:
    if isinstance(step, Communicate):
        if step.blocks:
            _move(step.collective, [step.blocks(state) for state in states])
        if step.beside:
            _act(step.beside, states)
    elif step.action:
        for state in states:
            step.action(state)


def _move(collective: Collective, held: list[Blocks]) -> None:
    for messages in map(collective.round, range(len(collective))):
        sent = [collective.pack(held[rank], messages, i) for i, rank in enumerate(messages.source)]
        for rank, data in zip(messages.destination, sent, strict=True):
            collective.unpack(held[rank], data, messages.direction)


class _Clocks:
    def __init__(self, machine: Multicomputer) -> None:
        self._machine = machine
        self._clock = np.zeros(machine.p, dtype=np.int64)
        self._compute = self._communication = self._messages = self._bytes = 0
        # For each node's link from a switch: when it was last asked for, and when it is free.
        self._asked = np.full(machine.p, -1)
        self._free = np.zeros(machine.p, dtype=np.int64)

    def usage(self) -> Usage:
        totals = self._compute, self._communication, self._messages, self._bytes
        return Usage(int(self._clock.max()), self._machine.p, *totals, engine="lockstep")

    def compute(self, work: Work) -> None:
        self._clock = later(self._clock, self._priced(work, self._machine.p))

    def communicate(self, collective: Collective, beside: Work | None) -> None:
        # When the computation ends if it outlasts the collective, whose calls each delay it.
        computed = later(self._clock, self._priced(beside, self._machine.p)) if beside else None
        for messages in map(collective.round, range(len(collective))):
            sending, receiving = self._round(messages)
            if computed is not None:
                computed[messages.source] = later(computed[messages.source], sending)
                computed[messages.destination] = later(computed[messages.destination], receiving)
        if computed is not None:
            self._clock = np.maximum(self._clock, computed)

    def _priced(self, work: Work, ranks: int) -> Ints:
        """For each rank, or one value that they all share."""
        work = Work(**{kind: _shared(np.atleast_1d(n)) for kind, n in work.counts.items()})
        ticks = self._machine.prices.each(work, 1)
        self._compute += _total(ticks, ranks)
        return ticks

    def _round(self, messages: Round) -> tuple[Ints, Ints]:
        """Advance the clocks. Returns the processor time of the senders and of the receivers."""
        machine, clock, count = self._machine, self._clock, len(messages.source)
        source, destination = messages.source, messages.destination
        if not machine.topology.adjacent(source, destination).all():
            raise NotLockstep("some messages cross several links, which others may be holding")
        words = _shared(messages.words)
        wire = machine.wire.each(words * machine.word)
        asked = later(clock.take(source), machine.call)
        end = self._transfer(messages, asked, later(wire, machine.latency + machine.per_hop))
        copy = np.zeros(1, dtype=np.int64) if machine.dma else wire
        additions = self._priced(Work(add=words) if messages.direction == "sum" else Work(), count)
        self._messages += count
        self._bytes += _total(rounded(words * machine.word), count)
        self._communication += 2 * (machine.call * count + _total(copy, count))

        arrived = end
        if not machine.dma:
            clock[source] = later(asked, wire)
            arrived = later(np.maximum(clock.take(destination), end - wire), wire)
        clock[source] = end
        after_arrival = later(additions, machine.call)
        clock[destination] = later(np.maximum(clock.take(destination), arrived), after_arrival)
        return later(copy, machine.call), later(copy, after_arrival)

    def _transfer(self, messages: Round, asked: Ints, duration: Ints) -> Ints:
        """When each message has arrived."""
        source, destination = messages.source, messages.destination
        half_duplex = self._machine.half_duplex
        if isinstance(self._machine.topology, Switch):
            if half_duplex or (asked <= self._asked[destination]).any():
                raise NotLockstep("messages of different rounds compete for a port of the switch")
            end = later(np.maximum(asked, self._free[destination]), duration)
            self._asked[destination], self._free[destination] = asked, end
            return end
        end = later(asked, duration)
        if not half_duplex:
            return end
        sent_by = np.full(self._machine.p, -1)
        sent_by[source] = np.arange(len(source))
        other = sent_by[destination]
        opposed = (other >= 0) & (destination[other] == source)
        behind = (asked[other] < asked) | ((asked[other] == asked) & (destination < source))
        return later(np.where(opposed & behind, np.maximum(asked, end[other]), asked), duration)


def _shared(values: Floats) -> Floats:
    """One value if they are all the same, which is usual and saves most of the work."""
    return values[:1] if values.size > 1 and (values == values[0]).all() else values


def _total(values: Ints, count: int) -> int:
    return exact_sum(values) if values.size == count else int(values[0]) * count
