"""The course of an unsupervised model: so many updates, each of the same phases."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from paramsim.model.data.patterns import DATA_SETS
from paramsim.model.unsupervised.phases import LearningRule
from paramsim.specs.workloads.unsupervised import Unsupervised
from paramsim.training.job import Job
from paramsim.training.trainer import Course, Iteration, Trainer, Verdict
from paramsim.training.verification import verified


def rule_of(job: Job[Any, Unsupervised, Any]) -> LearningRule:
    return job.workload.learner() if job.numerics else job.workload.network


class Presentations(Course):
    def __init__(self, job: Job[Any, Unsupervised, Any]) -> None:
        self._job, workload = job, job.workload
        self.k, self.updates = workload.k, workload.updates
        self.phases, self.patterns = {"update": self.updates}, self.updates * self.k
        self.work, self.fields = workload.network.work() * self.patterns, {workload.quality: None}

    def verify(self, trainer: Trainer, updates: Iterator[Iteration]) -> Verdict:
        workload, rule = self._job.workload, rule_of(self._job)
        data = 2 * (workload.patterns + self.patterns) * rule.inputs
        trainer.require_reach(self.patterns, data + (4 + 2 * self.k) * workload.connections)
        for_weights, for_data, for_cues, for_test = np.random.default_rng(self._job.seed).spawn(4)
        drawn = DATA_SETS[workload.data](for_data, workload.patterns, rule.inputs, 0)
        patterns = drawn._replace(inputs=rule.encode(drawn.inputs))
        batches = [
            rule.batch(i, patterns.batch(i, self.k).inputs, for_cues) for i in range(self.updates)
        ]
        first = rule.initial(for_weights)
        expected = rule.sequential(first, batches)
        self.fields[workload.quality] = rule.quality(expected.weights, patterns.inputs, for_test)
        return verified(trainer.learner(first), batches, updates, [first], list(expected))
