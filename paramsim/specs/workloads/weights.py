"""A workload's keys for the weights that it starts from."""

from paramsim.model.weights import StoredWeights
from paramsim.specs.reading.fields import Real
from paramsim.specs.workloads.feed_forward import FeedForwardKeys


class WeightKeys(FeedForwardKeys):
    weight_range: Real = 0.3  # first weights are uniform within this of 0

    def stored_weights(self) -> StoredWeights | None:
        return None
