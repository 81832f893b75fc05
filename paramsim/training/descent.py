"""The course of gradient descent: so many updates, or as many as a goal takes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from paramsim.core.work import Floats
from paramsim.model.data.patterns import Patterns
from paramsim.model.reference import Sequential, Training
from paramsim.specs.workloads.backprop import Backprop
from paramsim.training.job import Job
from paramsim.training.trainer import Course, Iteration, Trainer, Verdict
from paramsim.training.verification import verified

_SAMPLE = 4  # patterns that show whether training has diverged
_DIVERGED = 1000  # the growth of their largest error


class Descent(Course):
    """A goal adds a `check` for each try that no update follows, and a `visit` for each batch."""

    def __init__(self, job: Job[Any, Backprop, Any], trainer: Trainer) -> None:
        self._job, workload, network = job, job.workload, job.workload.network
        self.k, self.fields, self._progress = trainer.k or workload.k, {}, None
        if goal := workload.stopping_rule():
            self._progress = progress = trainer.pursue(workload.start(job.seed), goal, self.k)
            self.updates, self.work = progress.updates, progress.work(network)
            self.fields, self.failure = dict(progress.fields()), progress.failure
            more = {"check": progress.checks, "visit": len(progress.visits)}
        else:
            self.updates, more = workload.update_count(self.k), {}
            self.work = network.work() * (self.updates * self.k)
        self.work += network.update_work() * self.updates
        self.phases = {"update": self.updates, **more, "setup": 1}
        self.patterns = self.updates * self.k

    def verify(self, trainer: Trainer, updates: Iterator[Iteration]) -> Verdict:
        workload, network = self._job.workload, self._job.workload.network
        data = (workload.patterns + 4 * self.k) * network.activation_words()
        reference = data + 4 * network.parameters + 8 * self.k * network.jacobian_words()
        trainer.require_reach(self.updates, reference)
        training = workload.training(self._job.seed)
        learner, sequential = trainer.learner(training), Sequential(training)
        for batch in self._batches(training):
            sequential.load(batch)
            sequential.check()
            sequential.update()
        batches = self._batches(training)
        verdict = verified(learner, batches, updates, training.weights, sequential.weights)
        return verdict._replace(failure=_divergence(training, sequential.weights))

    def _batches(self, training: Training[Any]) -> Iterator[Patterns]:
        if self._progress:
            return map(training.patterns.take, self._progress.batches())
        return (training.batch(update, self.k) for update in range(self.updates))


def _divergence(training: Training[Any], weights: list[Floats]) -> str:
    sample = training.patterns.batch(0, _SAMPLE)
    first, last = (training.errors(each, sample).max() for each in (training.weights, weights))
    if not (np.isfinite(last) and all(np.isfinite(array).all() for array in weights)):
        return "diverged: the numbers overflowed. Lower workload.learning_rate."
    if last > _DIVERGED * max(first, 1):
        return (
            f"diverged: the largest error grew from {first:.3g} to {last:.3g}. "
            "Lower workload.learning_rate."
        )
    return ""
