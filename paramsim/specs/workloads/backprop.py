"""The file of a layered network that learns by gradient descent."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, WithJsonSchema, model_validator

from paramsim.errors import quoted, suggest
from paramsim.model.data.patterns import DATA_SETS
from paramsim.model.goal import Goal
from paramsim.model.network import Network
from paramsim.model.neurons import NEURONS
from paramsim.model.reference import Start, Training
from paramsim.specs.reading.document import none_is_absent
from paramsim.specs.reading.fields import FieldError, Flag, OneOf, Positive, Real, Spec, reads, real
from paramsim.specs.workloads.digits import MayUseDigits
from paramsim.specs.workloads.neurons import NeuronOf, neuron_named
from paramsim.specs.workloads.workload import Widths


def _number_or_name(value: Any) -> float | str:
    text = str(value).strip().lower()
    return text if text.isidentifier() and text not in ("nan", "inf") else real(0)(value)


class GoalSpec(Spec):
    """Train until every output of every pattern is within the tolerance of its target."""

    # A number, or the name of a parameter.
    tolerance: Annotated[
        float | str, reads(_number_or_name), WithJsonSchema({"type": ["number", "string"]})
    ]
    iterations: Positive = 5000  # the most updates for one batch, in one pass
    passes: Positive = 500
    updates: Positive = 1_000_000  # the most in the whole run
    update_when_met: Flag = False  # the try that meets the tolerance updates the weights too


class Backprop(MayUseDigits):
    family = "backprop"

    method: Annotated[str, OneOf("gradient-descent")] = "gradient-descent"
    neuron: Annotated[str, NeuronOf(*NEURONS)] = "sigmoid"
    layers: Widths
    data: Annotated[str, OneOf(*DATA_SETS)] = "random"
    learning_rate: Real = 0.1
    weight_range: Real = 0.3  # first weights are uniform within this of 0
    goal: Annotated[GoalSpec | None, BeforeValidator(none_is_absent)] = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        widths = [self.width(width, "layers", i) for i, width in enumerate(self.layers)]
        if self.data != "random" and widths[0] != widths[-1]:
            raise FieldError(
                f"the targets of '{self.data}' are its inputs, so the last layer must be "
                f"{widths[0]} wide, not {widths[-1]}.",
                "layers",
            )
        if self.data == "digits":
            first = self.layers[0]
            key = ("parameters", first) if isinstance(first, str) else ("layers",)
            self.check_digits(widths[0], *key)
        if self.stopping_rule() and self.updates > 1:
            raise FieldError(
                "with a goal, the learning decides the number of updates. Remove this key, or "
                "set 'goal: none'.",
                "updates",
            )
        return self

    @property
    def network(self) -> Network:
        return Network(neuron_named(self.neuron), tuple(map(self.width, self.layers)))

    @property
    def connections(self) -> int:
        return self.network.connections

    def stopping_rule(self) -> Goal | None:
        """The goal with its tolerance as a number, or None for a fixed number of updates."""
        if self.goal is None:
            return None
        tolerance = self.goal.tolerance
        if isinstance(name := tolerance, str):
            if name not in self.parameters:
                fix = suggest(name, self.parameters) if self.parameters else "Give a number."
                raise FieldError(f"{quoted(name)} is not a parameter. {fix}", "goal", "tolerance")
            try:
                tolerance = real(0)(self.parameters[name])
            except ValueError as error:
                raise FieldError(str(error), "parameters", name) from None
        return Goal(**self.goal.model_dump())._replace(tolerance=float(tolerance))

    def start(self, seed: int) -> Start:
        rates = self.learning_rate, self.weight_range
        return Start(self.network, self.data, self.patterns, *rates, seed)

    def training(self, seed: int) -> Training:
        return self.start(seed).training()
