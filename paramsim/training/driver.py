"""A whole run, of any workload under any scheme, from the simulation of single iterations."""

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from paramsim.core.usage import Usage
from paramsim.errors import NotApplicable
from paramsim.training.job import Cell, Job, Outcome
from paramsim.training.stragglers import Stragglers
from paramsim.training.trainer import Course, Iteration, Trainer, Verdict

_MOST_VARYING = 2**18  # iterations times nodes
_UNMOVED = 1e-9  # a change of the weights that the check could not tell from none
_AGREEMENT = 1e-6  # of the weights' change


def train(job: Job[Any, Any, Any], trainer: Trainer) -> Outcome:
    course = _course(job, trainer)
    phases = {phase: count for phase, count in course.phases.items() if phase in trainer.phases}
    stragglers = Stragglers(job, phases)
    usages = {phase: _timed(trainer, stragglers, phase, n, job.p) for phase, n in phases.items()}
    shortage, failure, warnings = trainer.shortage(), course.failure, list[str]()
    verdict, main = None, next(iter(course.phases))
    if job.numerics:
        with np.errstate(over="ignore", invalid="ignore"):  # a run that diverges says so
            verdict = course.verify(trainer, _each(stragglers, main, course.phases[main]))
        # A program may send less when it sees the values. Lockstep times only regular ones.
        if (real := verdict.usage) and real.engine == usages[main].engine and not job.record:
            usages[main] = real
        failure = failure or verdict.failure or _not_finite(verdict)
        warnings += [] if failure else _doubts(verdict)
    usage = reduce(Usage.then, usages.values())
    fields: dict[str, Cell] = course.fields | trainer.fields(usage, course) | stragglers.fields()
    return Outcome(
        usage,
        course.work,
        course.updates,
        course.patterns,
        course.k,
        "out-of-memory" if shortage else "failed" if failure else "ok",
        f"{shortage} Besides, {failure}" if shortage and failure else shortage or failure,
        verdict.error if verdict else None,
        fields | {"max_weight_change": verdict.change if verdict else None},
        " ".join(trainer.warnings() + warnings),
    )


def _course(job: Job[Any, Any, Any], trainer: Trainer) -> Course:
    """Modules load on demand, to keep start-up short."""
    if job.workload.family in ("backprop", "graph"):
        if job.workload.mode == "recall":
            from paramsim.training.recall import Recall

            return Recall(job, trainer)
        from paramsim.training.descent import Descent

        return Descent(job, trainer)
    if job.workload.family == "levenberg-marquardt":
        from paramsim.training.levenberg_marquardt import Trials

        return Trials(job)
    from paramsim.training.unsupervised import Presentations

    return Presentations(job)


def _timed(trainer: Trainer, stragglers: Stragglers, phase: str, count: int, p: int) -> Usage:
    """Every iteration starts with the machine ready, so those that are alike are timed once."""
    first = trainer.time(Iteration(phase))
    if not count or not (trainer.varies or stragglers):
        return first.times(count)
    if trainer.varies:
        if count * p > max(_MOST_VARYING, p):
            raise NotApplicable(
                f"this scheme reads node.update, so each update is simulated, and {count:,} on "
                f"{p:,} nodes would take too long. Use at most {max(_MOST_VARYING // p, 1):,}."
            )
        return reduce(Usage.then, map(trainer.time, _each(stragglers, phase, count)))
    cases = Counter(map(bytes, stragglers.slow(phase)))
    stragglers.require_few(len(cases))
    slowdowns = ((stragglers.slowdowns(np.frombuffer(row, bool)), n) for row, n in cases.items())
    return reduce(Usage.then, (trainer.time(Iteration(phase, 0, s)).times(n) for s, n in slowdowns))


def _each(stragglers: Stragglers, phase: str, count: int) -> Iterator[Iteration]:
    for index in range(count):
        slow = stragglers.slowdowns(stragglers.slow(phase)[index]) if stragglers else None
        yield Iteration(phase, index, slow)


def _not_finite(verdict: Verdict) -> str:
    if np.isfinite(verdict.error):
        return ""
    return "the scheme's weights are not finite, though those of sequential training are."


def _doubts(verdict: Verdict) -> list[str]:
    """The error means something only beside how far the weights moved."""
    if verdict.change < _UNMOVED:
        return [
            f"the weights moved by at most {verdict.change:.3g}, so the numerics check nothing. "
            "Use narrower layers, or a larger learning rate."
        ]
    if verdict.error > _AGREEMENT * verdict.change:
        return [
            f"this is not sequential training: the weights differ by up to {verdict.error:.3g}, "
            f"and moved by up to {verdict.change:.3g}."
        ]
    return []
