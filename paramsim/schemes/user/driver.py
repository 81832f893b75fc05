"""Running a user's program on the events engine."""

import traceback
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from paramsim.engine.simulation import Activity
from paramsim.engine.usage import Usage
from paramsim.errors import InputError, NotApplicable, RunFailed
from paramsim.hardware.mimd.budget import require_room
from paramsim.hardware.mimd.events import Execution
from paramsim.hardware.mimd.multicomputer import Multicomputer
from paramsim.hardware.mimd.task import Task
from paramsim.neural.training import Training
from paramsim.schemes.mimd.program import BackpropJob, train
from paramsim.schemes.scheme import Outcome
from paramsim.schemes.user.imports import is_installed
from paramsim.schemes.user.node import Holdings, Node, Setup
from paramsim.schemes.user.operation import Operation, Program
from paramsim.specs.watching import as_dict


def run(program: Callable[[Node], Program], job: BackpropJob[Any]) -> Outcome:
    if job.workload.stopping_rule():
        raise NotApplicable(
            "your own scheme times single updates, and this workload trains to a goal. "
            "Set workload.goal=none."
        )
    require_room(job.p)
    machine = Multicomputer(job.machine, job.p)
    setup = Setup(machine, job.workload.network, job.workload.k, as_dict(job.options))

    def holdings(training: Training | None) -> list[Holdings]:
        return [Holdings(setup, rank, training) for rank in range(job.p)]

    def update(nodes: Sequence[Holdings]) -> Usage:
        execution = Execution(machine, job.record)
        setup.collectives.clear()
        for rank, node in enumerate(nodes):
            execution.spawn(rank, partial(_drive, program, node))
        return execution.run()

    # Without numerics first, since only the run shows what each node holds.
    sizes_only = holdings(None)
    usage = update(sizes_only)
    if job.numerics:
        _require_every_neuron(sizes_only, setup)
    words = np.array([node.words for node in sizes_only])
    return train(job, words, holdings, lambda n: update(n) if n else usage, lambda: usage, {})


def _drive(program: Callable[[Node], Program], holdings: Holdings, task: Task) -> Activity[None]:
    holdings.collectives, result = 0, None
    file = program.__code__.co_filename
    try:
        steps = program(holdings.node)
        while True:
            try:
                operation = steps.send(result)
            except StopIteration:
                break
            try:
                if not isinstance(operation, Operation) or operation not in holdings.unyielded:
                    raise TypeError("yield a new operation, such as node.send(...)")
                holdings.unyielded.remove(operation)
                result = yield from operation.perform(task)
            except Exception as error:
                steps.throw(error)  # so that the traceback has the user's line
                raise
    except InputError as error:
        raise NotApplicable(f"{line_of(error, file)}: {error}") from error
    except Exception as error:
        raise RunFailed(
            f"{line_of(error, file)}: on {task.name}, {type(error).__name__}: {error}"
        ) from error
    if holdings.unyielded:
        raise RunFailed(
            f"{file}: a '{holdings.unyielded[0].name}' on {task.name} never ran. "
            "Put `yield` before it."
        )


def line_of(error: BaseException, file: str) -> str:
    """The last line that the error passed through in the scheme's file or the user's modules."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        name = frame.filename
        is_ours = Path(name).is_relative_to(Path(__file__).parents[2])
        if name == file or (name.endswith(".py") and not is_ours and not is_installed(name)):
            return f"{name}:{frame.lineno}"
    return file


def _require_every_neuron(nodes: Sequence[Holdings], setup: Setup) -> None:
    """Else the check of the weights would pass over what nobody trains."""
    for layer, (_, width) in enumerate(setup.network.layers):
        held = {n for node in nodes for its, neurons in node.held if its == layer for n in neurons}
        if missing := set(range(width)) - held:
            raise NotApplicable(
                f"the numerics cannot be checked: no node holds neuron {min(missing)} of layer "
                f"{layer}. Call node.hold for it, or run without numerics."
            )
