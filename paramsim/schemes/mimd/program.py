"""Running a back-propagation scheme that is written as a list of steps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, Generic, TypeAlias

import numpy as np

from paramsim.engine.usage import Usage
from paramsim.hardware.mimd.engines import run_steps
from paramsim.hardware.mimd.multicomputer import ALGORITHMS, Multicomputer
from paramsim.hardware.mimd.steps import Communicate, Compute, Step
from paramsim.neural.training import Training
from paramsim.schemes.mimd.stragglers import with_stragglers
from paramsim.schemes.scheme import Cell, Job, Opt, Outcome
from paramsim.schemes.shortage import how_much_smaller, shortage
from paramsim.schemes.training import L, whole_run
from paramsim.specs.machines.mimd import MimdMachine
from paramsim.specs.reading.fields import OneOf, Spec
from paramsim.specs.workloads.backprop import Backprop
from paramsim.work import Count, Floats, Work

BackpropJob: TypeAlias = Job[MimdMachine, Backprop, Opt]


class CollectiveOptions(Spec):
    collective: Annotated[str, OneOf(*ALGORITHMS)] = "auto"


@dataclass(frozen=True)
class Program(Generic[L]):
    """One weight update."""

    forward: Sequence[Step[L]]
    backward: Sequence[Step[L]]
    words: Count  # of memory, on each node
    locals: Callable[[Training], Sequence[L]]
    fields: Mapping[str, Cell] = field(default_factory=dict)


def execute(job: BackpropJob[Any], machine: Multicomputer, program: Program[L]) -> Outcome:
    def simulate(steps: Sequence[Step[L]], nodes: Sequence[L] | None = None) -> Usage:
        return run_steps(machine, steps, nodes, job.engine, job.record)

    def straggling(steps: Sequence[Step[L]], factors: Floats) -> Usage:
        return simulate([_slowed(step, factors) for step in steps])

    tested = [*program.forward, *(_test(job, machine) if job.workload.stopping_rule() else [])]
    both = [*tested, *program.backward]
    update, check = partial(simulate, both), partial(simulate, tested)
    steady = train(job, program.words, program.locals, update, check, program.fields)
    return with_stragglers(job, steady, partial(straggling, both), partial(straggling, tested))


def _test(job: BackpropJob[Any], machine: Multicomputer) -> list[Step[Any]]:
    """The nodes find the largest error, and all learn whether it is within the tolerance."""
    world, outputs = machine.communicator(), job.workload.k * job.workload.network.ends[1]
    return [
        Compute("largest error", Work(compare=outputs / job.p)),
        Communicate("largest error", world.reduce(1)),
        Communicate("verdict", world.broadcast(1)),
    ]


def _slowed(step: Step[L], factors: Floats) -> Step[L]:
    if isinstance(step, Compute):
        return replace(step, work=step.work * factors)
    if step.beside is None:
        return step
    return replace(step, beside=replace(step.beside, work=step.beside.work * factors))


def train(
    job: BackpropJob[Any],
    words: Count,
    locals: Callable[[Training], Sequence[L]],
    update: Callable[[Sequence[L] | None], Usage],
    check: Callable[[], Usage],
    fields: Mapping[str, Cell],
) -> Outcome:
    """`whole_run` on nodes that each hold so many words."""
    return whole_run(job, words, locals, update, check, fields, memory_status(job.machine, words))


def memory_status(machine: MimdMachine, words: Count, fix: str = "") -> tuple[str, str]:
    """The status and the reason of a run whose nodes hold so many words."""
    needed, memory = float(np.max(words)) * machine.node.word, machine.node.memory
    if needed <= memory:
        return "ok", ""
    smaller = how_much_smaller(needed, memory)
    fix = fix or f"Divide the network itself among more nodes, or make it {smaller}."
    return "out-of-memory", f"a node {shortage(needed, memory)}. {fix}"
