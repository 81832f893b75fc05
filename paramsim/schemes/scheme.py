"""What a scheme is given, and what it answers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

from paramsim.engine.usage import Usage
from paramsim.specs.machines.machine import Machine
from paramsim.specs.machines.mimd import MimdMachine
from paramsim.specs.reading.fields import Spec
from paramsim.specs.workloads.workload import Workload
from paramsim.work import Work

M = TypeVar("M", bound=Machine, covariant=True)
W = TypeVar("W", bound=Workload, covariant=True)
Opt = TypeVar("Opt", bound=Spec, covariant=True)

Cell: TypeAlias = str | int | float | bool | None


@dataclass(frozen=True)
class Job(Generic[M, W, Opt]):
    machine: M
    workload: W
    options: Opt
    p: int
    seed: int = 0
    numerics: bool = False
    engine: str = "auto"
    record: bool = False  # keep a timeline, the critical path and the links' load
    baseline: MimdMachine | None = None  # of the speedup, and an accelerator's host


@dataclass(frozen=True)
class Outcome:
    usage: Usage
    work: Work | None  # what a sequential run would do for the same result
    updates: int
    patterns: int  # presented in all those updates
    k: int | None = None  # the batch really used, which a scheme may have to raise
    status: str = "ok"  # or "out-of-memory" or "failed", for a run that still has a time
    reason: str = ""
    max_weight_error: float | None = None
    fields: Mapping[str, Cell] = field(default_factory=dict)  # the scheme's own result columns
    warning: str = ""


def _defaults_only(job: Job[Any, Any, Any]) -> Iterable[dict[str, Cell]]:
    return [{}]


@dataclass(frozen=True)
class Scheme:
    """One scheme's program for one family of workloads."""

    run: Callable[[Job[Any, Any, Any]], Outcome]
    options: type[Spec] = Spec
    # What it divides among the nodes: any of connection, neuron, slab and pattern.
    decomposition: tuple[str, ...] = ()
    # The settings worth trying in a search, for a job that has the default options. A key is an
    # option's name, or `k` for a batch that the scheme needs if it is to use every node.
    candidates: Callable[[Job[Any, Any, Any]], Iterable[dict[str, Cell]]] = _defaults_only
    lockstep: bool = False  # whether every node takes the same steps
