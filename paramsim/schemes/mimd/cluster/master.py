"""What bsp and map-reduce share: workers compute changes, and a master on node 0 sums them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Annotated, Any, Protocol

import numpy as np

from paramsim.engine.simulation import Activity
from paramsim.engine.ticks import Rate, to_seconds, to_ticks
from paramsim.engine.usage import Usage
from paramsim.errors import NotApplicable
from paramsim.hardware.mimd.events import Execution
from paramsim.hardware.mimd.multicomputer import Multicomputer
from paramsim.hardware.mimd.task import Task
from paramsim.neural.data import Patterns
from paramsim.neural.training import Training
from paramsim.schemes.mimd.program import BackpropJob, memory_status
from paramsim.schemes.mimd.replica import Replica
from paramsim.schemes.mimd.stragglers import with_stragglers
from paramsim.schemes.scheme import Cell, Outcome
from paramsim.schemes.training import whole_run
from paramsim.specs.reading.fields import OneOf, Spec
from paramsim.work import Floats, Work

MASTER = 0  # its task's number. The workers' are 1 and up.
_MOST_CROSSINGS = 2**16  # parts of the batch, times the links between a worker and the master


class MasterOptions(Spec):
    # A `working` master's node runs a worker too, as the only node always does.
    master: Annotated[str, OneOf("dedicated", "working")] = "dedicated"


class Copies:
    """With numerics on: the batch, and the network as the master and each worker hold it."""

    def __init__(self, workers: int, training: Training) -> None:
        self.replicas = [Replica(training, task, slice(None)) for task in range(workers + 1)]

    def load(self, batch: Patterns) -> None:
        self.batch = batch

    def parts(self, whole: list[Floats]) -> list[Floats]:
        return whole

    @property
    def weights(self) -> list[Floats]:
        return self.replicas[MASTER].weights


class Team:
    """The master and its workers, with the constants that every update shares."""

    def __init__(self, job: BackpropJob[MasterOptions]) -> None:
        self.job, self.machine = job, Multicomputer(job.machine, job.p)
        self.nodes = range(job.p > 1 and job.options.master == "dedicated", job.p)
        self.workers = range(1, len(self.nodes) + 1)
        network, runtime = job.workload.network, job.machine.runtime
        self.size = network.parameters
        self.packing = Rate(runtime.serialisation).ticks(self.size * self.machine.word)
        self.adding = self.machine.prices.ticks(Work(add=self.size))
        self.passes = {"forward": network.forward_work(), "backward": network.backward_work()}
        # With a goal, the largest error travels with the changes.
        self.tested = job.workload.stopping_rule() is not None
        if self.tested:
            self.passes["forward"] += Work(compare=network.ends[1])

    def require_few(self, parts: int) -> None:
        hops = max(self.machine.topology.diameter() // 8, 1)  # a hop is far cheaper than a message
        if max(parts, len(self.workers)) * hops > _MOST_CROSSINGS:
            raise NotApplicable(
                f"a master with {len(self.workers):,} workers and {parts:,} parts of a batch has "
                "too many messages to simulate. Use fewer, or the scheme pattern."
            )


@dataclass
class Update:
    """One update in progress: the steps of which a master's and a worker's programs are made."""

    team: Team
    slowdowns: Floats  # by node
    copies: Copies | None

    def overhead(self, task: Task, name: str) -> Activity[None]:
        """One of the runtime's fixed costs."""
        ticks = to_ticks(getattr(self.team.job.machine.runtime, name))
        return task.occupy(ticks, "start-up", name.replace("_", " "))

    def pack_weights(self, task: Task) -> Activity[list[Floats] | None]:
        """Once, however many workers the bytes then go to."""
        yield from task.occupy(self.team.packing, "transfer", "serialise")
        return [parameters.copy() for parameters in self.copies.weights] if self.copies else None

    def unpack_weights(self, task: Task, weights: list[Floats]) -> Activity[None]:
        yield from task.occupy(self.team.packing, "transfer", "deserialise")
        if self.copies:
            self.copies.replicas[task.number].weights = weights

    def send_changes(self, task: Task, share: slice) -> Activity[None]:
        """Learn from some of the batch, and leave the network as it is."""
        team, changes = self.team, None
        patterns = (share.stop - share.start) * float(self.slowdowns[task.processor.node])
        for label, work in team.passes.items():
            yield from task.compute(work * patterns, label)
        if self.copies:
            replica = self.copies.replicas[task.number]
            replica.load(Patterns(*(values[share] for values in self.copies.batch)))
            changes = replica.gradient()
        yield from task.occupy(team.packing, "transfer", "serialise")
        yield from task.send(MASTER, team.size + team.tested, changes, "changes", "changes")

    def add_changes(self, task: Task, changes: Floats) -> Activity[None]:
        yield from task.occupy(self.team.packing, "transfer", "deserialise")
        yield from task.occupy(self.team.adding, "compute", "sum")
        if self.copies:
            self.copies.replicas[MASTER].apply(changes)


class Programs(Protocol):
    """A scheme's two programs for one update."""

    def master(self, update: Update, task: Task) -> Activity[None]: ...

    def worker(self, update: Update, task: Task) -> Activity[None]: ...


def run_team(team: Team, programs: Programs, queued: int, fields: dict[str, Cell]) -> Outcome:
    """`queued` is how many workers' changes the master must hold at once."""
    job, workload = team.job, team.job.workload
    words = np.zeros(job.p)
    words[team.nodes] = workload.network.words()
    words[0] += (1 + queued) * team.size

    def simulate(slowdowns: Floats, copies: Copies | None = None) -> Usage:
        update, execution = Update(team, slowdowns, copies), Execution(team.machine, job.record)
        execution.spawn(0, partial(programs.master, update), "the master")
        for node in team.nodes:
            execution.spawn(node, partial(programs.worker, update))
        return execution.run()

    steady: Callable[[], Usage] = cache(partial(simulate, np.ones(job.p)))

    def update(held: Sequence[Copies] | None) -> Usage:
        return simulate(np.ones(job.p), held[0]) if held else steady()

    def copies(training: Training) -> list[Copies]:
        return [Copies(len(team.workers), training)]

    fix = "Use fewer nodes, or" if queued > 1 and words[0] > 2 * words[-1] else "Use"
    memory = memory_status(job.machine, words, f"{fix} a smaller network.")
    # A worker cannot know that the goal is met, so that try costs as much as any other.
    outcome = whole_run(job, words, copies, update, steady, fields, memory)
    iterations = int(outcome.fields.get("iterations") or outcome.updates)
    outcome = with_stragglers(job, outcome, simulate, simulate)
    return replace(outcome, fields={**outcome.fields, **_limit(team, iterations, steady())})


def _limit(team: Team, iterations: int, update: Usage) -> dict[str, Cell]:
    """Whether the busiest worker computes for most of an update that has no straggler."""
    patterns = -(-team.job.workload.k // len(team.workers))
    ticks = sum(team.machine.prices.ticks(work * patterns) for work in team.passes.values())
    return {
        "workers": len(team.workers),
        "worker_s": to_seconds(ticks * iterations),
        "limit": "workers" if 2 * ticks >= update.ticks else "master",
    }


def candidates(job: BackpropJob[Any]) -> Iterator[dict[str, Cell]]:
    if job.p > 1:
        yield {"master": "dedicated", "k": max(job.workload.k, job.p - 1)}
        yield {"master": "working", "k": max(job.workload.k, job.p)}
