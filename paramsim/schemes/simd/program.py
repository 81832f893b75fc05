"""Running a back-propagation scheme on the array: its memory, its learning and its time."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from paramsim.engine.ticks import PER_SECOND
from paramsim.errors import NotApplicable
from paramsim.hardware.simd.array import Array
from paramsim.hardware.simd.stream import Account, play
from paramsim.neural import goal as goals
from paramsim.neural.copies import learn_apart
from paramsim.neural.goal import Goal, Progress
from paramsim.neural.network import Network
from paramsim.neural.training import Training, largest_difference, recalled
from paramsim.schemes.numerics import require_memory
from paramsim.schemes.scheme import Cell, Job, Opt, Outcome
from paramsim.schemes.simd.mapping import OPERATIONS, Mapping, Site
from paramsim.schemes.simd.memory import require_room
from paramsim.schemes.simd.trainer import Phases, Trainer
from paramsim.schemes.training import failure_of
from paramsim.specs.machines.simd import SimdMachine
from paramsim.specs.workloads.backprop import Backprop
from paramsim.work import Floats, Ints

ArrayJob: TypeAlias = Job[SimdMachine, Backprop, Opt]
Lay: TypeAlias = Callable[[Site], Mapping]

_MOST_ROUNDS_WITH_NUMERICS = 10**6


def execute(job: ArrayJob[Any], lay: Lay, k: int, merged: bool = True) -> Outcome:
    """An iteration's shapes never change, so it is priced once, and the learning says how often."""
    workload, network = job.workload, job.workload.network
    if network.neuron.name not in OPERATIONS:
        raise NotApplicable(
            f"the SIMD schemes multiply by weight matrices, which {network.neuron.name} neurons do "
            f"not have. Use {', '.join(OPERATIONS)} neurons, or a MIMD machine."
        )

    def dry_run(network: Network, p: int) -> tuple[Mapping, Phases]:
        trainer = _trainer(replace(job, p=p), lay, k, network)
        return trainer.mapping, trainer.phases()

    mapping, phases = dry_run(network, job.p)
    require_room(mapping.array, network, lambda *trial: dry_run(*trial)[0].array.memory)
    fields: dict[str, Cell] = {**mapping.fields(), "element_bytes": mapping.array.memory}
    if goal := workload.stopping_rule():
        progress, patterns = _learn(job, lay, k, goal, merged)
        account, updates = _to_goal(phases, mapping.rounds, progress, job.record), progress.updates
        iterations, work, failure = progress.iterations, progress.work(network), progress.failure
        batches: Iterable[Ints] = progress.batches()
        fields |= progress.fields() | {"patterns_recalled": patterns}
    else:
        updates = iterations = workload.updates
        account = _one_update(phases, mapping.rounds, job.record).times(updates)
        work, failure = network.work() * (updates * k), ""
        batches = ((update * k + np.arange(k)) % workload.patterns for update in range(updates))
    error = None
    if job.numerics:
        error, diverged = _weight_error(job, lay, mapping, updates, batches)
        failure = failure or diverged
    forward = play(phases.load + phases.forward if not goal else phases.forward).usage.ticks
    if forward:
        rate = k * network.connections * PER_SECOND / (forward * mapping.rounds)
        share = forward * mapping.rounds * iterations / account.usage.ticks
        fields |= {"forward_share": share, "forward_connections_per_s": rate}
    status = "failed" if failure else "ok"
    fields |= account.fields()
    return Outcome(account.usage, work, updates, updates * k, k, status, failure, error, fields)


def _trainer(
    job: ArrayJob[Any], lay: Lay, k: int, network: Network, training: Training | None = None
) -> Trainer:
    array = Array(job.machine, job.p, numerics=training is not None)
    weights = [parameters[0] for parameters in training.weights] if training else None
    mapping, from_host = lay(Site(array, network, weights, k)), job.options.inputs == "host"
    return Trainer(mapping, job.workload, from_host, training.patterns if training else None)


def _one_update(phases: Phases, rounds: int, record: bool) -> Account:
    a_round = phases.load + phases.forward + phases.errors + phases.backward
    last = play(a_round + phases.apply, record)
    return last if rounds == 1 else last.then(play(a_round, record).times(rounds - 1))


def _to_goal(phases: Phases, rounds: int, progress: Progress, record: bool) -> Account:
    check = phases.forward + phases.errors + phases.test
    parts = (
        (check + phases.backward + phases.apply, progress.updates),
        (check + phases.backward, progress.updates * (rounds - 1)),
        (check, progress.checks * rounds),
        (phases.load, len(progress.visits) * rounds),
    )
    return reduce(Account.then, (play(part, record).times(n) for part, n in parts if n))


def _learn(job: ArrayJob[Any], lay: Lay, k: int, goal: Goal, merged: bool) -> tuple[Progress, int]:
    """The course of the learning, and the most patterns that any one copy then recalls."""
    start = job.workload.start(job.seed)
    if job.machine.fixed_point_bits:  # rounding changes the course, so the array itself learns
        goals.require_feasible(start, goal, k)
        trainer = _trainer(job, lay, k, start.network, start.training())
        progress = goals.pursue(goal, goals.groups(start.patterns, k), trainer)
        networks = _networks(trainer.mapping)
    elif merged:
        weights, progress = goals.learn(start, goal, k)
        networks = [weights]
    else:
        networks, progress = learn_apart(start, goal, k)
    training = start.training()
    return progress, max(recalled(training, weights, goal.tolerance) for weights in networks)


def _weight_error(
    job: ArrayJob[Any], lay: Lay, dry: Mapping, updates: int, batches: Iterable[Ints]
) -> tuple[float, str]:
    """Train on the array with the same batches, and compare every copy with sequential training."""
    workload, network = job.workload, job.workload.network
    if updates * dry.rounds > _MOST_ROUNDS_WITH_NUMERICS:
        raise NotApplicable(
            f"the numerics would take {updates * dry.rounds:,} rounds of the array. Lower k or "
            "updates, or run without numerics."
        )
    data = (workload.patterns + 8 * dry.k) * sum(network.widths)
    require_memory(data + 4 * network.parameters + 6 * dry.held_values())
    training = workload.training(job.seed)
    trainer, reference = _trainer(job, lay, dry.k, network, training), goals.Sequential(training)
    with np.errstate(over="ignore", invalid="ignore"):
        for rows in batches:
            for learner in (trainer, reference):
                learner.load(rows)
                learner.check()
                learner.update()
        networks = _networks(trainer.mapping)
        error = float(np.max([largest_difference(n, reference.weights) for n in networks]))
    return error, failure_of(training, reference.weights, error)


def _networks(mapping: Mapping) -> list[list[Floats]]:
    return [[matrix[None] for matrix in network] for network in mapping.networks()]
