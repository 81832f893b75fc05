"""A speedup means nothing if a user's program leaves work out."""

from collections.abc import Iterator

import numpy as np

from paramsim.core.usage import Usage
from paramsim.program.state import Run, State

_STEPS = ("forward", "Jacobian", "input gradient", "backward")


class Audit:
    """Over all the updates that were simulated, since a program may treat them differently."""

    def __init__(self) -> None:
        self._updates, self._sends, self._computes, self._holds = 0, False, False, False
        self._applies = False
        self._covered: dict[tuple[int, int], float] = {}

    def add(self, states: list[State], usage: Usage) -> None:
        self._updates += 1
        self._sends |= bool(usage.messages)
        for state in states:
            self._computes |= bool(state.computations)
            self._applies |= state.has_updated
            self._holds |= bool(state.held)
            for key, terms in state.covered.items():
                everywhere = np.broadcast_to(terms, state.run.p if state.is_vector else 1).sum()
                self._covered[key] = self._covered.get(key, 0) + everywhere

    def warnings(self, run: Run) -> Iterator[str]:
        if self._updates and not (self._sends or self._computes):
            yield "the scheme does nothing: it computes and sends nothing."
        # A program may count its own work with `compute`, which cannot be checked.
        elif self._covered or (self._holds and not self._computes):
            for layer, step, done in self._shares(run):
                if done < 1 - 1e-9:
                    yield (
                        f"the nodes do {done:.1%} of layer {layer}'s {_STEPS[step]} work for a "
                        "batch of k, so the speedup is too high. Check that each step is taken, "
                        "and the patterns that it is given."
                    )
                    return
            if not (self._applies or run.recalls) and run.network.optimiser.operations:
                yield "no part's `update` is called, so the optimiser's work is left out."

    def _shares(self, run: Run) -> Iterator[tuple[int, int, float]]:
        for layer in run.network.layers:
            whole = layer.inputs * layer.neurons * run.workload.k * self._updates
            for step in (0,) if run.recalls else (0, 3, 1, 2):
                if layer.work(1)[step].counts:
                    yield layer.depth, step, self._covered.get((layer.depth, step), 0) / whole
