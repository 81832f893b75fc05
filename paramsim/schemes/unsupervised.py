"""Running the unsupervised models, on any kind of machine."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from paramsim.engine.usage import Usage
from paramsim.neural.data import DATA_SETS
from paramsim.neural.training import largest_difference
from paramsim.neural.unsupervised import Batch, Learned, Model
from paramsim.schemes.numerics import require_memory, require_patience
from paramsim.schemes.scheme import Cell, Job, Outcome
from paramsim.specs.workloads.unsupervised import Unsupervised
from paramsim.work import Floats


def model_of(job: Job[Any, Unsupervised, Any]) -> Model:
    return job.workload.learner() if job.numerics else job.workload.network


def outcome(
    job: Job[Any, Unsupervised, Any],
    update: Usage,
    learn: Callable[[Floats, Sequence[Batch]], Learned],
    status: tuple[str, str] = ("ok", ""),
    fields: Mapping[str, Cell] = {},
    parts: int = 1,
) -> Outcome:
    """Every update takes the time of `update`. With the numerics on, `learn` runs them all.

    `parts` is how many nodes or tasks it keeps apart, each with a batch of its own.
    """
    workload, model = job.workload, model_of(job)
    usage, presented = update.times(workload.updates), workload.updates * workload.k
    error = quality = None
    if job.numerics:
        require_patience(presented, parts)
        data = (2 * (workload.patterns + presented) + parts * workload.k) * model.inputs
        require_memory(data + (4 + 2 * workload.k) * workload.connections)
        for_weights, for_data, for_cues, for_test = np.random.default_rng(job.seed).spawn(4)
        drawn = DATA_SETS[workload.data](for_data, workload.patterns, model.inputs, 0)
        patterns = drawn._replace(inputs=model.encode(drawn.inputs))
        batches = [
            model.batch(i, patterns.batch(i, workload.k).inputs, for_cues)
            for i in range(workload.updates)
        ]
        first = model.initial(for_weights)
        learned = learn(first, batches)
        error = largest_difference(learned, model.sequential(first, batches))
        quality = model.quality(learned.weights, patterns.inputs, for_test)
    return Outcome(
        usage,
        model.work() * presented,
        workload.updates,
        presented,
        workload.k,
        *status,
        max_weight_error=error,
        fields={**fields, workload.quality: quality},
    )
