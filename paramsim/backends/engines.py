"""The choice between the two engines, for a regular program."""

from collections.abc import Sequence

from paramsim.backends import lockstep
from paramsim.core.usage import Usage
from paramsim.hardware.mimd.multicomputer import Multicomputer
from paramsim.program.operations import Operation


def run_regular(
    machine: Multicomputer,
    operations: Sequence[Operation],
    engine: str = "auto",
    record: bool = False,
) -> Usage:
    """`auto` takes lockstep wherever that gives the ticks of the events engine."""
    if engine == "lockstep" and record:
        raise lockstep.NotLockstep("it keeps no timeline and no record of the links")
    if engine != "events" and not record:
        try:
            return lockstep.run(machine, operations)
        except lockstep.NotLockstep:
            if engine == "lockstep":
                raise
    from paramsim.backends.events import execution  # and with it SimPy

    return execution.run_regular(machine, operations, record)
