"""The loop that all the schemes share: load, forward, test, backward, apply."""

from typing import NamedTuple

import numpy as np

from paramsim.hardware.simd.array import Variable
from paramsim.hardware.simd.layout import pieces
from paramsim.hardware.simd.stream import Instruction
from paramsim.neural.data import Patterns
from paramsim.schemes.simd.mapping import Mapping
from paramsim.specs.workloads.backprop import Backprop
from paramsim.work import Ints


class Round(NamedTuple):
    """A pattern for each copy."""

    inputs: Variable
    targets: Variable
    present: Variable | None  # masks the copies left without one, if k leaves any


class Phases(NamedTuple):
    """The instructions of one round, and of the end of a batch."""

    load: list[Instruction]
    forward: list[Instruction]
    errors: list[Instruction]
    test: list[Instruction]
    backward: list[Instruction]
    apply: list[Instruction]


class Trainer:
    """With numerics on, this is a `goal.Learner`."""

    def __init__(
        self, mapping: Mapping, workload: Backprop, from_host: bool, patterns: Patterns | None
    ) -> None:
        self.mapping, self.array, self._patterns = mapping, mapping.array, patterns
        self._from_host, self._rate = from_host, workload.learning_rate if patterns else 1.0
        widths = mapping.widths
        if not from_host:
            self.array.reserve(pieces(workload.patterns * (widths[0] + widths[-1]), self.array.p))
        if patterns is None:
            # The outputs and the errors of each level. A goal is tested before any round learns.
            words = sum(mapping.neurons(level, None).passes for level in range(len(widths)))
            self.array.reserve(2 * words * (mapping.rounds if workload.goal else 1))

    def phases(self) -> Phases:
        """Run one round without numerics."""
        take = self.array.take
        loaded, load = self._load(None), take()
        values, forward = self.mapping.forward(loaded.inputs), take()
        errors, subtract = self._errors(loaded, values), take()
        _, test = self._largest(errors), take()
        self._backward(values, errors)
        backward = take()
        self._apply()
        return Phases(load, forward, subtract, test, backward, take())

    def load(self, rows: Ints) -> None:
        assert self._patterns is not None
        copies = self.mapping.copies
        batches = (rows[first : first + copies] for first in range(0, len(rows), copies))
        self._rounds = [self._load(self._patterns.take(batch)) for batch in batches]

    def check(self) -> float:
        self._checked = []
        for loaded in self._rounds:
            values = self.mapping.forward(loaded.inputs)
            self._checked.append((values, self._errors(loaded, values)))
        self.array.take()  # priced already
        return float(np.max([self._largest(errors) for _, errors in self._checked]))

    def update(self) -> None:
        for values, errors in self._checked:
            self._backward(values, errors)
        self._apply()

    def _load(self, batch: Patterns | None) -> Round:
        self.array.step("load")
        mapping, last = self.mapping, len(self.mapping.widths) - 1
        inputs = targets = ones = None
        if batch is not None:
            spare = (0, mapping.copies - len(batch.inputs)), (0, 0)
            inputs, targets, ones = (
                np.pad(v, spare) for v in (*batch, np.ones_like(batch.targets))
            )
        laid = mapping.neurons(0, inputs), mapping.neurons(last, targets)
        present = mapping.neurons(last, ones) if mapping.k % mapping.copies else None
        return Round(self._read(laid[0]), self._read(laid[1]), present)

    def _read(self, variable: Variable) -> Variable:
        if self._from_host:
            return self.array.from_host(variable.shape, variable.values, variable.serial)
        return self.array.apply(np.asarray, variable, merge=1)

    def _errors(self, loaded: Round, values: list[Variable]) -> Variable:
        self.array.step("errors")
        errors = loaded.targets - values[-1]
        return errors if loaded.present is None else self.array.merge(errors, 0.0, loaded.present)

    def _largest(self, errors: Variable) -> float:
        self.array.step("test")
        return self.array.maximum(self.array.apply(np.abs, errors, merge=1))

    def _backward(self, values: list[Variable], errors: Variable) -> None:
        self.array.step("errors")
        self.mapping.backward(values, errors * self._rate)

    def _apply(self) -> None:
        self.array.step("apply")
        self.mapping.apply()
