"""All the keys of a network that learns by gradient descent, but for its shape."""

from typing import Any

from paramsim.model.reference import Start, Training
from paramsim.specs.workloads.data import DataKeys
from paramsim.specs.workloads.goal import GoalKeys
from paramsim.specs.workloads.weights import WeightKeys


class GradientDescent(GoalKeys, WeightKeys, DataKeys):
    @property
    def is_judged(self) -> bool:
        """Whether a result has a loss: after real training, or in recall by a stored network."""
        if self.mode == "recall":
            return self.data.table is not None and self.stored_weights() is not None
        return self.has_curve

    def start(self, seed: int) -> Start[Any]:
        stored = self.stored_weights()
        rates = self.learning_rate, 0 if stored else self.weight_range
        return Start(self.network, *self.source(), *rates, seed, stored)

    def training(self, seed: int) -> Training[Any]:
        return self.start(seed).training()
