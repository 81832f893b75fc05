"""No training: one collective operation over all the nodes, timed alone."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import model_validator

from paramsim.errors import NotApplicable
from paramsim.hardware.mimd.engines import run_steps
from paramsim.hardware.mimd.multicomputer import Multicomputer
from paramsim.hardware.mimd.steps import Communicate
from paramsim.schemes.mimd.program import BackpropJob, CollectiveOptions
from paramsim.schemes.mimd.shares import shares
from paramsim.schemes.scheme import Outcome, Scheme
from paramsim.specs.reading import units
from paramsim.specs.reading.fields import FieldError, Natural, OneOf, reads, whole
from paramsim.work import Count

_OPERATIONS = ("all-gather", "all-to-all", "reduce-scatter", "all-reduce", "broadcast", "reduce")
_OF_ONE_VECTOR = ("all-reduce", "broadcast", "reduce")


def _bytes(value: Any) -> float:
    """MPI benchmarks print sizes as bare numbers of bytes."""
    is_bare = str(value).strip()[-1:].isdigit()
    return float(whole(0)(value)) if is_bare else units.SIZE.parse(value)


class Options(CollectiveOptions):
    operation: Annotated[str, OneOf(*_OPERATIONS)] = "all-gather"
    # The whole vector of a broadcast, reduce or all-reduce, and one block of the others.
    size: Annotated[float, reads(_bytes), units.SIZE] | None = None
    words: Natural = 1000  # in each block, of which an all-reduce has p

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.size is not None and "words" in self.model_fields_set:
            raise FieldError("cannot go with 'size'. Keep one of them.", "words")
        return self


def run(job: BackpropJob[Options]) -> Outcome:
    if job.numerics:
        raise NotApplicable("the scheme collective trains nothing. Run it without numerics.")
    machine, options = Multicomputer(job.machine, job.p), job.options
    world, operation = machine.communicator(options.collective), options.operation
    if (size := options.size) is None:
        words: Count = options.words
        size = options.words * machine.word * (job.p if operation == "all-reduce" else 1)
    elif operation == "all-reduce":
        count, rest = divmod(size / machine.word, 1)
        words = shares(int(count), job.p) + rest * (np.arange(job.p) == job.p - 1)
    else:
        words = size / machine.word
    step = Communicate[None](operation, getattr(world, operation.replace("-", "_"))(words))
    usage = run_steps(machine, [step], None, job.engine, job.record)
    vector = size * (1 if operation in _OF_ONE_VECTOR else job.p)
    fields = {"messages_per_node": usage.messages / job.p, "vector_bytes": round(vector)}
    warning = ""
    if operation == "all-reduce" and job.p > 1 and "words" in options.model_fields_set:
        warning = (
            "scheme.words is one of an all-reduce's p blocks, so the vector is p times as long. "
            "For the size that MPI benchmarks print, use scheme.size."
        )
    return Outcome(usage, None, updates=0, patterns=0, fields=fields, warning=warning)


SCHEME = Scheme(run, Options, candidates=lambda job: [], lockstep=True)
