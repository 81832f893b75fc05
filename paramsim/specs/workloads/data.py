"""A workload's keys for its patterns, and for how many of them it learns from."""

from typing import Annotated, Self

from pydantic import model_validator

from paramsim.model.data.patterns import DATA_SETS
from paramsim.specs.reading.fields import FieldError, OneOf
from paramsim.specs.workloads.digits import MayUseDigits
from paramsim.specs.workloads.feed_forward import FeedForwardKeys


class DataKeys(FeedForwardKeys, MayUseDigits):
    data: Annotated[str, OneOf(*DATA_SETS)] = "random"

    @model_validator(mode="after")
    def _data_fit_the_network(self) -> Self:
        inputs, outputs = self.network.ends
        if self.data != "random" and inputs != outputs:
            raise FieldError(
                f"the targets of '{self.data}' are its inputs, so the last layer must be "
                f"{inputs} wide, not {outputs}.",
                self.shape_key,
            )
        if self.data == "digits":
            self.check_digits(inputs, *self.inputs_key())
        return self

    def update_count(self, k: int) -> int:
        """For the batch that is really used, which a scheme may have raised."""
        return self.updates

    def source(self) -> tuple[str, int]:
        """The `data` and `patterns` of a Start."""
        return self.data, self.patterns
