"""The unsupervised models split by neuron: each node has a slice of the slab, and all patterns."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from paramsim.collectives.operations import Blocks
from paramsim.hardware.mimd.engines import run_steps
from paramsim.hardware.mimd.multicomputer import Multicomputer
from paramsim.hardware.mimd.steps import Communicate, Compute, Step
from paramsim.neural.unsupervised import Batch, Block, Learned, Phase
from paramsim.schemes.mimd.program import CollectiveOptions, memory_status
from paramsim.schemes.mimd.shares import shares, slices
from paramsim.schemes.scheme import Job, Outcome, Scheme
from paramsim.schemes.unsupervised import model_of, outcome
from paramsim.specs.machines.mimd import MimdMachine
from paramsim.specs.workloads.unsupervised import Unsupervised
from paramsim.work import Floats, Work


class Slice:
    """One node's neurons."""

    def __init__(self, rank: int, block: Block) -> None:
        self._rank, self.block = rank, block
        self._blocks: Blocks = {}
        self.values: dict[str, Any] = {}
        self.answers: Floats

    def load(self, batch: Batch) -> None:
        self.block.update, self.values = batch.update, batch._asdict()

    def carry_out(self, phase: Phase) -> None:
        result = phase.action(self.block, self.values[phase.reads])
        self._blocks = {self._rank: result}
        if phase.result == "winner" and result is not None and result.size:
            best = self.block.neurons[np.argmin(result, axis=1)]
            self._blocks[self._rank] = np.stack([result.min(axis=1), best], axis=1)

    def blocks(self) -> Blocks:
        return self._blocks

    def join_states(self) -> None:
        self.answers = self.values["states"] = self._gathered()

    def choose_winner(self) -> None:
        gathered = self._gathered()
        scores, neurons = gathered[:, 0::2], gathered[:, 1::2]
        best = np.argmin(scores, axis=1)[:, None]
        self.answers = self.values["winner"] = np.take_along_axis(neurons, best, axis=1)

    def _gathered(self) -> Floats:
        return np.hstack([block for _, block in sorted(self._blocks.items())])


def split(job: Job[MimdMachine, Unsupervised, Any], algorithm: str = "auto") -> Outcome:
    model, k = model_of(job), job.workload.k
    machine = Multicomputer(job.machine, job.p)
    world, own = machine.communicator(algorithm), shares(model.neurons, job.p)
    steps: list[Step[Slice]] = []
    for phase in model.phases():
        work = phase.work + Work(compare=phase.result == "winner")
        steps.append(Compute(phase.label, work * (k * own), partial(Slice.carry_out, phase=phase)))
        if phase.result == "states":
            steps.append(Communicate("states", world.all_gather(k * own), Slice.blocks))
            steps.append(Compute("join", Work(), Slice.join_states))
        elif phase.result == "winner":
            # Each node that has neurons offers its best: a score and a number.
            rivals = min(job.p, model.neurons) - 1
            steps.append(
                Communicate("winners", world.all_gather(2 * k * np.sign(own)), Slice.blocks)
            )
            steps.append(Compute("choose", Work(compare=k * rivals), Slice.choose_winner))

    def learn(first: Floats, batches: Sequence[Batch]) -> Learned:
        cuts, neurons = slices(model.neurons, job.p), np.arange(model.neurons)
        nodes = [Slice(rank, Block(first, neurons[cut])) for rank, cut in enumerate(cuts)]
        for batch in batches:
            for node in nodes:
                node.load(batch)
            run_steps(machine, steps, nodes, job.engine)
        return Learned(np.vstack([node.block.weights for node in nodes]), nodes[-1].answers)

    update = run_steps(machine, steps, None, job.engine, job.record)
    status = memory_status(job.machine, model.words(own, k))
    return outcome(job, update, learn, status, parts=job.p)


def run(job: Job[MimdMachine, Unsupervised, CollectiveOptions]) -> Outcome:
    return split(job, job.options.collective)


SCHEME = Scheme(
    run, CollectiveOptions, ("neuron",), lambda job: [{}] if job.p > 1 else [], lockstep=True
)
