"""A workload's keys for when its learning ends."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, WithJsonSchema, model_validator

from paramsim.errors import quoted, suggest
from paramsim.model.goal import Goal
from paramsim.specs.reading.document import none_is_absent
from paramsim.specs.reading.fields import FieldError, Flag, Positive, Spec, reads, real
from paramsim.specs.workloads.feed_forward import FeedForwardKeys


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


class GoalKeys(FeedForwardKeys):
    goal: Annotated[GoalSpec | None, BeforeValidator(none_is_absent)] = None

    @model_validator(mode="after")
    def _goal_alone_decides(self) -> Self:
        if self.goal and self.family == "graph":
            raise FieldError("a tolerance is for layers, not slabs. Use 'updates'.", "goal")
        if self.stopping_rule() and self.updates > 1:
            raise FieldError(
                "with a goal, the learning decides the number of updates. Remove this key, or "
                "set 'goal: none'.",
                "updates",
            )
        return self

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
