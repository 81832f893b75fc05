"""A network as the Pygmalion mapper sees it: slabs of neurons, and the rules that they follow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from paramsim.core.work import Floats, Work
from paramsim.program.node import Node


class Slab(NamedTuple):
    name: str
    neurons: int
    hold: Callable[[Node, slice], Any]  # gives what a worker keeps of some of its neurons


class Data(NamedTuple):
    shared: Any = None  # the same for every neuron
    own: Floats | None = None  # its last axis is over the neurons


@dataclass(frozen=True)
class Rule:
    """What every neuron of a slab does on one order. Work and words are for one neuron.

    The three functions run only with numerics. The controller keeps a dict between rules.
    """

    label: str
    slab: int
    work: Work
    data: Callable[[dict[Any, Any]], Data]
    # From what the worker holds, and the data, to arrays whose last axis is over its neurons.
    action: Callable[[Any, Data], Sequence[Floats]]
    collect: Callable[[dict[Any, Any], list[Floats]], None] = lambda kept, replies: None
    shared_words: float = 0
    own_words: float = 0
    reply_words: float = 0  # with none, a task only signals the end

    def buffer_words(self, neurons: int) -> float:
        """What a controller holds while it runs the rule."""
        return self.shared_words + neurons * (self.own_words + self.reply_words)


class Parallel(NamedTuple):
    """Rules that run at once, each under its own controller. They have only shared data."""

    rules: Sequence[Rule]


class Serial(NamedTuple):
    """Work that the controller does itself."""

    label: str
    work: Work
    action: Callable[[dict[Any, Any]], None] = lambda kept: None  # with numerics


Stage: TypeAlias = Rule | Parallel | Serial


def rules_of(stage: Stage) -> Sequence[Rule]:
    if isinstance(stage, Parallel):
        return stage.rules
    return [stage] if isinstance(stage, Rule) else []
