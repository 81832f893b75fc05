"""Refusing at once a run that would take an engine hours, or more memory than a computer has."""

from collections.abc import Sequence

import numpy as np

from paramsim.collectives.operations import Collective
from paramsim.errors import NotApplicable
from paramsim.hardware.mimd.multicomputer import Multicomputer
from paramsim.specs import limits

_HOPS_OF_A_MESSAGE = 8  # a circuit's further hop takes this much less to simulate than a message
_SAMPLED = 32  # rounds of a collective, and messages of a round


def require_lockstep_budget(collectives: Sequence[Collective]) -> None:
    _require_few(sum(map(_messages, collectives)), limits.LOCKSTEP_MESSAGES, "lockstep")


def require_room(tasks: int) -> None:
    if tasks > limits.EVENT_NODES:
        raise NotApplicable(
            f"this run needs the events engine, which holds at most {limits.EVENT_NODES:,} nodes, "
            f"at about 10 kB each. Use fewer than {tasks:,}, or a scheme and a topology that the "
            "lockstep engine can run, such as cco on a hypercube."
        )


def require_events_budget(machine: Multicomputer, collectives: Sequence[Collective]) -> None:
    require_room(machine.p)
    messages, most = sum(map(_messages, collectives)), limits.EVENT_MESSAGES
    _require_few(messages, most, "events")
    each = 1 if machine.stores else _HOPS_OF_A_MESSAGE
    if messages * (1 + machine.topology.size / each) <= most:  # no route is longer
        return
    hops = round(sum(_hops(machine, collective) for collective in collectives))
    if messages + (hops - messages) / each > most:
        raise NotApplicable(
            f"this run could send {messages:,} messages over about {hops:,} hops, past the events "
            f"engine's limit of {most:,} messages, or {most * each:,} hops. Use fewer nodes, or a "
            "collective that goes between neighbours, such as the default."
        )


def _require_few(messages: int, most: int, engine: str) -> None:
    if messages > most:
        raise NotApplicable(
            f"this run could send {messages:,} messages, past the {engine} engine's limit of "
            f"{most:,}. Use fewer nodes, or a hypercube."
        )


def _messages(collective: Collective) -> int:
    return len(collective) * collective.groups.size


def _hops(machine: Multicomputer, collective: Collective) -> float:
    """Estimated from some messages of some rounds."""
    rounds, total = _some(len(collective)), 0.0
    for source, destination, *_ in map(collective.round, rounds):
        if chosen := _some(len(source)):
            total += len(source) * machine.topology.hops(source[chosen], destination[chosen]).mean()
    return total * len(collective) / max(len(rounds), 1)


def _some(count: int) -> list[int]:
    """At random, since even steps could fall in with the algorithm's own."""
    return list(
        np.random.default_rng(0).choice(count, min(count, _SAMPLED), replace=False).tolist()
    )
