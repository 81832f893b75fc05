"""A whole run of back-propagation on any machine, from the simulation of single iterations."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from paramsim.engine.usage import Usage
from paramsim.neural.data import Patterns
from paramsim.neural.goal import Progress, learn
from paramsim.neural.training import Training, largest_difference
from paramsim.schemes.numerics import require_memory, require_patience
from paramsim.schemes.scheme import Cell, Job, Outcome
from paramsim.specs.workloads.backprop import Backprop
from paramsim.work import Count, Floats

_SAMPLE = 4  # patterns that show whether training has diverged


class Local(Protocol):
    """What one node holds when the numerics are on."""

    def load(self, batch: Patterns) -> None: ...

    def parts(self, whole: list[Floats]) -> list[Floats]:
        """This node's parts of a whole network's weights."""

    @property
    def weights(self) -> list[Floats]: ...


L = TypeVar("L", bound=Local)


def whole_run(
    job: Job[Any, Backprop, Any],
    words: Count,
    locals: Callable[[Training], Sequence[L]],
    update: Callable[[Sequence[L] | None], Usage],
    check: Callable[[], Usage],
    fields: Mapping[str, Cell],
    memory: tuple[str, str],
) -> Outcome:
    """A whole run, from the simulation of one `update` and of one forward-only `check`.

    Every iteration starts with all nodes ready, so each takes the same time. With numerics,
    `update` is given the nodes' data and runs for every batch. `memory` is the status and the
    reason that the simulated memory gives.
    """
    workload, goal = job.workload, job.workload.stopping_rule()
    status, reason = memory
    progress = learn(workload.start(job.seed), goal, workload.k).progress if goal else None
    updates = progress.updates if progress else workload.updates
    usage, error, failure = None, None, ""
    if job.numerics:
        usage, error, failure = _learn(job, words, locals, update, progress)
    usage = (usage or update(None)).times(updates)
    work = workload.network.work() * (updates * workload.k)
    if progress:
        usage, work = usage.then(check().times(progress.checks)), progress.work(workload.network)
        fields = {**fields, "converged": progress.converged, "passes": progress.passes}
        fields |= {"iterations": progress.iterations}
        failure = progress.failure or failure
    if failure:
        status = "failed" if status == "ok" else status
        reason = f"{reason} Besides, {failure}" if reason else failure
    patterns = updates * workload.k
    return Outcome(usage, work, updates, patterns, workload.k, status, reason, error, fields)


def _learn(
    job: Job[Any, Backprop, Any],
    words: Count,
    locals: Callable[[Training], Sequence[L]],
    update: Callable[[Sequence[L] | None], Usage],
    progress: Progress | None,
) -> tuple[Usage | None, float, str]:
    """Really train. Gives an update's usage, the weights' error, and any failure."""
    workload = job.workload
    require_memory(np.sum(np.broadcast_to(words, job.p), dtype=float) + reference_values(workload))
    require_patience(progress.updates if progress else workload.updates, job.p)
    training = workload.training(job.seed)

    def batches() -> Iterator[Patterns]:
        if progress:
            return map(training.patterns.take, progress.batches())
        return (training.patterns.batch(i, workload.k) for i in range(workload.updates))

    nodes, usage = locals(training), None
    with np.errstate(over="ignore", invalid="ignore"):  # a diverged run reports NaN
        for batch in batches():
            for node in nodes:
                node.load(batch)
            usage = update(nodes)
        expected = training.sequential(batches())
        errors = [largest_difference(n.weights, n.parts(expected)) for n in nodes if n.weights]
    error = float(np.max(errors))
    return usage, error, failure_of(training, expected, error)


def failure_of(training: Training, expected: list[Floats], error: float) -> str:
    """Why a run with numerics failed, from the reference's weights and the scheme's error."""
    sample = training.patterns.batch(0, min(len(training.patterns.inputs), _SAMPLE))
    if diverged := training.divergence(expected, sample):
        return diverged
    if not np.isfinite(error):
        return "the scheme's weights are not finite, though those of sequential training are."
    return ""


def reference_values(workload: Backprop) -> float:
    """How many numbers the training set and the sequential reference hold at once."""
    network = workload.network
    data = (workload.patterns + 4 * workload.k) * network.activation_words()
    return float(data + 4 * network.parameters + 8 * workload.k * network.jacobian_words())
