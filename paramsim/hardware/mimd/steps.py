"""A program in which every node takes the same steps. Either engine can run it.

`State` is what one node holds when the numerics are on. Without them no action is called.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeAlias, TypeVar

from paramsim.collectives.operations import Blocks, Collective
from paramsim.work import Work

State = TypeVar("State")


@dataclass(frozen=True)
class Compute(Generic[State]):
    label: str
    work: Work  # each count is the same for all ranks, or a vector over them
    action: Callable[[State], None] | None = None


@dataclass(frozen=True)
class Communicate(Generic[State]):
    label: str
    collective: Collective
    blocks: Callable[[State], Blocks] | None = None  # the collective changes these in place
    beside: Compute[State] | None = None  # runs while the collective does


Step: TypeAlias = Compute[State] | Communicate[State]


def collectives_of(steps: Sequence[Step[State]]) -> list[Collective]:
    return [step.collective for step in steps if isinstance(step, Communicate)]
