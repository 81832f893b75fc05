"""The unsupervised models under the Pygmalion mapping: each phase is one rule."""

from collections.abc import Iterator
from typing import Any

from paramsim.core.shares import Share
from paramsim.core.work import Floats, Work
from paramsim.model.unsupervised.phases import LearningRule, Phase, winners
from paramsim.program.node import Node
from paramsim.program.parts.rows import Rows
from paramsim.schemes.mimd.pygmalion.placement import Options, candidates
from paramsim.schemes.mimd.pygmalion.rules import Data, Rule, Serial, Slab, Stage
from paramsim.schemes.mimd.pygmalion.tasks import Tasks
from paramsim.schemes.scheme import Scheme
from paramsim.training.driver import train
from paramsim.training.job import Job, Outcome
from paramsim.training.unsupervised import rule_of


def _stages(rule: LearningRule, phase: Phase, k: int) -> Iterator[Stage]:
    def collect(kept: dict[Any, Any], replies: list[Floats]) -> None:
        result = winners(replies[0]) if phase.result == "winner" else replies[0]
        kept[phase.result] = kept["rows"].answers = result

    yield Rule(
        phase.label,
        0,
        phase.work * k,
        lambda kept: Data(kept[phase.reads]),
        lambda rows, data: [rows.carry_out(phase, data.shared)],
        collect,
        shared_words=k * (1 if phase.reads == "winner" else rule.inputs),
        reply_words=0 if phase.result == "nothing" else k,
    )
    if phase.result == "winner":
        yield Serial("choose", Work(compare=k * rule.neurons))


def run(job: Job[Any, Any, Options]) -> Outcome:
    rule = rule_of(job)

    def hold(node: Node, neurons: slice) -> Rows:
        return Rows.of(node.internals, rule, Share.of(rule.neurons, neurons))

    def load(node: Node) -> dict[Any, Any]:
        batch = node.internals.batch
        return batch._asdict() | {"rows": hold(node, slice(0))} if batch else {}

    stages = [stage for phase in rule.phases() for stage in _stages(rule, phase, job.workload.k)]
    return train(job, Tasks(job, [Slab("the slab", rule.neurons, hold)], stages, load))


SCHEME = Scheme(run, Options, ("neuron",), candidates)
