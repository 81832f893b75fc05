"""What the schemes for an accelerator share: their options, and their results' columns."""

from typing import Any

from paramsim.engine.ticks import to_seconds
from paramsim.hardware.accelerator.accelerator import Accelerator, Run
from paramsim.schemes.scheme import Cell, Job
from paramsim.schemes.shortage import how_much_smaller, shortage
from paramsim.specs.machines.accelerator import AcceleratorMachine
from paramsim.specs.reading.fields import Flag, Positive, Spec


class DeviceOptions(Spec):
    tile: Positive | None = None  # the side of a block of threads in a matrix product
    # Whether the time includes the copies before the first update and after the last.
    setup: Flag = False


def accelerator(job: Job[AcceleratorMachine, Any, Any]) -> Accelerator:
    assert job.baseline is not None
    return Accelerator(job.machine, job.baseline.node.costs, job.p)


def memory_status(machine: AcceleratorMachine, words: float) -> tuple[str, str]:
    needed, memory = words * machine.device.word, machine.device.memory
    if needed <= memory:
        return "ok", ""
    return "out-of-memory", (
        f"the device {shortage(needed, memory)}. Make the network, the batch or the data on the "
        f"device {how_much_smaller(needed, memory)}."
    )


def columns(machine: Accelerator, run: Run, setup: Run, words: float) -> dict[str, Cell]:
    tally = run.tally
    return {
        "launches": tally.launches,
        "kernel_s": to_seconds(tally.kernels),
        "memory_bound_s": to_seconds(tally.memory_bound),
        "copy_s": to_seconds(tally.copies),
        "host_s": to_seconds(tally.host),
        "setup_s": to_seconds(setup.usage.ticks),
        "device_bytes": round(words * machine.spec.device.word),
    }
