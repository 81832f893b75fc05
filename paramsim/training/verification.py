"""Real training by a scheme, beside the reference's."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np

from paramsim.core.usage import Usage
from paramsim.core.work import Floats
from paramsim.training.trainer import Iteration, Learner, Verdict


def verified(
    learner: Learner,
    batches: Iterable[Any],
    updates: Iterable[Iteration],
    first: list[Floats],
    expected: list[Floats],
) -> Verdict:
    usages = (learner.learn(*update) for update in zip(batches, updates, strict=True))
    usage = reduce(_then, usages, None)
    error = largest_difference(learner.pairs(expected))
    return Verdict(error, largest_difference(zip(first, expected, strict=False)), usage)


def largest_difference(pairs: Iterable[tuple[Floats, Floats]]) -> float:
    """NaN if any array holds one, so that a diverged run cannot pass for an exact one."""
    return float(np.max([np.abs(a - b).max(initial=0) for a, b in pairs], initial=0))


def _then(earlier: Usage | None, later: Usage | None) -> Usage | None:
    return earlier.then(later) if earlier and later else later
