"""Some neurons of an unsupervised model, held by one node."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from paramsim.core.shares import Share
from paramsim.core.work import Floats
from paramsim.model.unsupervised.phases import SWEEP, LearningRule, Phase, Slice
from paramsim.program.state import State


class Rows:
    """A row of weights for each neuron. A node without any only keeps the phases' results."""

    def __init__(self, state: State, rule: LearningRule, neurons: Share) -> None:
        self._state, self._indices = state, neurons.indices
        state.stored = state.stored + rule.words(neurons.size, state.run.workload.k)
        self._slice = None
        if state.start is not None:
            self._slice = Slice(state.start, np.arange(rule.neurons)[neurons.indices])
        self.answers: Floats | None = None  # the last phase's result, where this node has it
        self.changes: list[float] = []  # what each test of this recall has found, likewise

    @classmethod
    def of(cls, state: State, rule: LearningRule, neurons: Share) -> "Rows":
        return state.hold("rows", lambda: cls(state, rule, neurons))

    def given(self) -> dict[str, Any]:
        """What the phases read of the batch. A later sweep goes on from the last one's states."""
        if not (batch := self._state.batch):
            return {}
        if self._state.run.phase == SWEEP:
            return {"cues": self.answers}
        self.changes = []
        return dict(batch._asdict())

    def carry_out(self, phase: Phase, values: Any) -> Floats | None:
        """Gives (patterns, these neurons), if the phase has a result."""
        if self._slice is None:
            return None
        self._slice.update = self._state.batch.update
        return phase.action(self._slice, values)

    def pairs(self, expected: list[Floats]) -> Iterator[tuple[Floats, Floats]]:
        assert self._slice
        yield self._slice.weights, expected[0][self._indices]
        if self.answers is not None:
            yield self.answers, expected[1]
        if self.changes:
            yield np.array(self.changes), expected[2]
