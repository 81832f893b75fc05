"""Girau's CCO for any feed-forward graph and any mapping of its neurons."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NoReturn, TypeAlias

import numpy as np

from paramsim.errors import NotApplicable
from paramsim.hardware.mimd.lockstep import NotLockstep
from paramsim.hardware.mimd.multicomputer import Multicomputer
from paramsim.neural.graph import Graph
from paramsim.neural.training import Training
from paramsim.schemes.mimd.cco import mappings, relay
from paramsim.schemes.mimd.cco.dataflow import Dataflow
from paramsim.schemes.mimd.cco.layout import Layout, require_tractable
from paramsim.schemes.mimd.cco.list_scheduling import list_scheduled
from paramsim.schemes.mimd.cco.options import Options
from paramsim.schemes.mimd.cco.section import GraphSection
from paramsim.schemes.mimd.program import Program, execute, train
from paramsim.schemes.numerics import require_memory
from paramsim.schemes.scheme import Cell, Job, Outcome, Scheme
from paramsim.specs.machines.mimd import MimdMachine
from paramsim.specs.workloads.graph import GraphBackprop

GraphJob: TypeAlias = Job[MimdMachine, GraphBackprop, Options]

_MOST_SEARCHED_MESSAGES = 7000


def run(job: GraphJob) -> Outcome:
    return run_graph(job, job.workload.network, direct=job.options.delivery != "relayed")


def run_graph(job: Job[MimdMachine, Any, Options], graph: Graph, direct: bool) -> Outcome:
    """For a workload of slabs, or one of layers with `graph` as another view of its network."""
    options, k = job.options, job.workload.k
    _check(options, direct, job.engine)
    if direct and job.workload.stopping_rule():
        _no_check()
    require_tractable(graph, job.p)
    machine = Multicomputer(job.machine, job.p)
    layout = Layout(graph, _owners(graph, machine, options, k), job.p, k)

    def sections(training: Training[Any]) -> list[GraphSection]:
        require_memory(2.0 * job.p * k * graph.starts[-1])
        return [GraphSection(graph, training, layout.owners, rank) for rank in range(job.p)]

    fields = {"nodes_used": int(np.count_nonzero(sum(layout.shares.values())))}
    if direct:
        update = partial(Dataflow(layout, machine, options.overlap).run, record=job.record)
        return train(job, layout.words, sections, update, _no_check, fields)
    passes = relay.steps(layout, machine.communicator(options.collective), options.overlap)
    return execute(job, machine, Program(*passes, layout.words, sections, fields))


def _check(options: Options, direct: bool, engine: str) -> None:
    if options.split == "even":
        raise NotApplicable(
            "'split: even' is for layers under the vertical mapping, relayed. Any other mapping "
            "places whole neurons. Set scheme.split=whole."
        )
    if not direct and options.exchange == "all-to-all":
        raise NotApplicable(
            "this mapping's relayed gradients are always summed on the way. For a personalised "
            "exchange, set scheme.delivery=direct."
        )
    if direct and options.collective != "auto":
        raise NotApplicable(
            "direct delivery uses no collective. Set scheme.delivery=relayed, or remove "
            "scheme.collective."
        )
    if direct and engine == "lockstep":
        raise NotLockstep("under direct delivery each node follows its own order")


def _no_check() -> NoReturn:
    raise NotApplicable(
        "direct delivery has no test of a goal, which all nodes must agree on. Set "
        "scheme.delivery=relayed, or workload.goal=none."
    )


def _owners(graph: Graph, machine: Multicomputer, options: Options, k: int) -> mappings.Owners:
    match options.mapping:
        case "small-whole":
            return mappings.small_whole(graph, machine, options.small or machine.p)
        case "list":
            return list_scheduled(graph, machine, k)
        case "given":
            return mappings.given(graph, machine.p, options.placement or {})
    return mappings.vertical(graph, machine.p)


def direct_is_searched(graph: Graph, p: int) -> bool:
    """Direct messages grow as p squared, and a search has time only for so many."""
    sizes = [slab.size for slab in graph.slabs]
    pairs = (
        min(sizes[slab], p) * min(sum(sizes[reader] for reader in graph.readers[slab]), p)
        for slab in graph.kinds
    )
    return 2 * sum(pairs) <= _MOST_SEARCHED_MESSAGES


def candidates(job: GraphJob) -> Iterator[dict[str, Cell]]:
    if job.p == 1:
        return
    graph = job.workload.network
    for delivery in ("relayed", "direct") if direct_is_searched(graph, job.p) else ("relayed",):
        for mapping in ("vertical", "list"):
            yield {"mapping": mapping, "delivery": delivery}
    if any(slab.neuron and slab.size < job.p for slab in graph.slabs):
        yield {"mapping": "small-whole", "delivery": "relayed"}


SCHEME = Scheme(run, Options, ("neuron", "slab"), candidates, lockstep=True)
