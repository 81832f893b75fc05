"""The time of one pass of each operation over the array."""

from paramsim.engine.ticks import PER_SECOND, exact
from paramsim.specs.machines.simd import SimdMachine


def prices(machine: SimdMachine) -> dict[str, float]:
    """In ticks."""
    bits, cycles = machine.fixed_point_bits, machine.bit_cycles
    if bits and cycles and machine.cycle is not None:
        cycle = float(exact(machine.cycle) * PER_SECOND)
        ticks = {kind: cycle * count * bits for kind, count in cycles}
        ticks["multiply"] *= bits
        # Nunez and Fortes: a row sum takes P + 2b·log2 P cycles, and nothing is paid to start.
        ticks |= {"multiply_add": ticks["multiply"], "hop": cycle, "instruction": 0.0}
    else:
        ticks = {kind: float(exact(s) * PER_SECOND) for kind, s in machine.costs if s is not None}
    return machine.costs.completed(ticks.items())
