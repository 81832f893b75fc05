"""The events engine: SimPy, message by message. It is the reference for simulated time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from paramsim.collectives.operations import Blocks
from paramsim.engine.simulation import Activity, without_cycle_collection
from paramsim.engine.usage import Usage
from paramsim.hardware.mimd.budget import require_events_budget, require_room
from paramsim.hardware.mimd.multicomputer import Multicomputer
from paramsim.hardware.mimd.neighbours import NeighbourRounds, applies
from paramsim.hardware.mimd.recorder import critical_path
from paramsim.hardware.mimd.rounds import Rounds
from paramsim.hardware.mimd.steps import Compute, State, Step, collectives_of
from paramsim.hardware.mimd.task import Task
from paramsim.hardware.mimd.world import World
from paramsim.work import Work


class Execution:
    """One run of generator programs. `spawn` each task, and then call `run`."""

    def __init__(self, machine: Multicomputer, record: bool = False) -> None:
        require_room(machine.p)
        self._world = World(machine, record)
        self._tasks: list[Task] = []
        self._programs: list[Callable[[Task], Activity[Any]]] = []

    def spawn(self, node: int, program: Callable[[Task], Activity[Any]], name: str = "") -> int:
        """Place a task on a node. Tasks are numbered from 0 in the order of these calls."""
        task = Task(self._world, self._tasks, len(self._tasks), node, name)
        task.processor.tasks += 1
        task.processor.users += 1
        self._tasks.append(task)
        self._programs.append(program)
        return task.number

    @without_cycle_collection()
    def run(self) -> Usage:
        world = self._world
        for task, program in zip(self._tasks, self._programs, strict=True):
            world.simulation.start(program(task), task.waits_for)
        world.simulation.run()
        for task in self._tasks:
            task.check_inbox()
        last = max(self._tasks, key=lambda task: task.clock)
        # Means are over the ranks, and a host if it has a task.
        counted = [cpu for cpu in world.processors if cpu.node < world.machine.p or cpu.tasks]
        usage = Usage(
            last.clock,
            len(counted),
            sum(processor.compute for processor in counted),
            sum(processor.communication for processor in counted),
            world.messages,
            world.bytes,
        )
        if world.recorder is None:
            return usage
        timeline = world.recorder.timeline()
        path = critical_path(timeline, last.processor.node, last.clock, last.cause)
        return replace(usage, timeline=timeline, critical_path=path, links=world.recorder.links())


@without_cycle_collection()
def run(
    machine: Multicomputer,
    steps: Sequence[Step[State]],
    states: Sequence[State] | None = None,
    record: bool = False,
) -> Usage:
    """Walk the list of steps as each node's generator."""
    require_events_budget(machine, collectives_of(steps))
    plan = [_planned(machine, step, bare=states is None and not record) for step in steps]
    if states is None:
        plan = [step for step in plan if step.rounds or any(step.ticks)]

    def walk(state: Any, task: Task) -> Activity[None]:
        for rounds, blocks, ticks, label, action in plan:
            running, duration = None, ticks[task.number]
            if isinstance(rounds, NeighbourRounds):
                yield from rounds.take_part(task)
            elif rounds:
                held = blocks(state) if blocks and states else None
                if duration:
                    running = yield from task.start(rounds, held)
                else:
                    yield from task.take_part(rounds, held)
            if duration:
                yield from task.spend(duration, label)
            if action and states:
                action(state)
            if running:
                yield from task.wait(running)

    execution = Execution(machine, record)
    for rank in range(machine.p):
        execution.spawn(rank, partial(walk, None if states is None else states[rank]))
    return execution.run()


class _Planned(NamedTuple):
    """A step, priced once for all the nodes."""

    rounds: Rounds | NeighbourRounds | None
    blocks: Callable[[Any], Blocks] | None
    ticks: list[int]
    label: str
    action: Callable[[Any], None] | None


def _planned(machine: Multicomputer, step: Step[State], bare: bool) -> _Planned:
    if isinstance(step, Compute):
        ticks = machine.prices.each(step.work, machine.p).tolist()
        return _Planned(None, None, ticks, step.label, step.action)
    beside = _planned(machine, step.beside or Compute("", Work()), bare)
    if bare and not any(beside.ticks) and applies(machine, step.collective):
        return beside._replace(rounds=NeighbourRounds(step.collective))
    return beside._replace(rounds=Rounds(step.collective, step.label), blocks=step.blocks)
