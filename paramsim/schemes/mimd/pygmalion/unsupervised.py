"""The unsupervised models under the Pygmalion mapping: each phase is one rule."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from paramsim.hardware.mimd.multicomputer import Multicomputer
from paramsim.neural.unsupervised import Batch, Block, Learned, Model, Phase, winners
from paramsim.schemes.mimd.program import memory_status
from paramsim.schemes.mimd.pygmalion.placement import Options, Placement, candidates
from paramsim.schemes.mimd.pygmalion.rules import Data, Rule, Serial, Slab, Stage
from paramsim.schemes.mimd.pygmalion.tasks import Held, Tasks
from paramsim.schemes.scheme import Job, Outcome, Scheme
from paramsim.schemes.unsupervised import model_of, outcome
from paramsim.specs.machines.mimd import MimdMachine
from paramsim.specs.workloads.unsupervised import Unsupervised
from paramsim.work import Floats, Work


class Relay:
    """What the controller keeps between rules."""

    def __init__(self, batch: Batch) -> None:
        self._values: dict[str, Any] = batch._asdict()
        self.answers: Floats

    def data(self, phase: Phase) -> Data:
        return Data(self._values[phase.reads])

    def take(self, replies: list[Floats], phase: Phase) -> None:
        if phase.result != "nothing":
            joined = np.hstack(replies)
            self.answers = winners(joined) if phase.result == "winner" else joined
            self._values[phase.result] = self.answers


def _stages(model: Model, phase: Phase, k: int) -> Iterator[Stage]:
    yield Rule[Relay, Block](
        phase.label,
        0,
        phase.work * k,
        lambda block, values, _: phase.action(block, values),
        partial(Relay.data, phase=phase),
        partial(Relay.take, phase=phase),
        shared_words=k * (1 if phase.reads == "winner" else model.inputs),
        reply_words=0 if phase.result == "nothing" else k,
    )
    if phase.result == "winner":
        yield Serial("choose", Work(compare=k * model.neurons))


def run(job: Job[MimdMachine, Unsupervised, Options]) -> Outcome:
    model, k = model_of(job), job.workload.k
    machine = Multicomputer(job.machine, job.p)
    stages = [stage for phase in model.phases() for stage in _stages(model, phase, k)]
    slab = Slab("the slab", model.neurons, partial(model.words, patterns=k))
    placement = Placement(machine, job.options, [slab], stages)

    def learn(first: Floats, batches: Sequence[Batch]) -> Learned:
        blocks = [Block(first, np.array([i])) for i in range(model.neurons)]
        for batch in batches:
            for block in blocks:
                block.update = batch.update
            relay = Relay(batch)
            Tasks(placement, stages, Held(relay, [blocks])).run(machine)
        return Learned(np.vstack([block.weights for block in blocks]), relay.answers)

    update = Tasks(placement, stages).run(machine, job.record)
    status = memory_status(job.machine, placement.words())
    return outcome(job, update, learn, status, placement.fields(), model.neurons)


SCHEME = Scheme(run, Options, ("neuron",), candidates)
