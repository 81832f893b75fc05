"""Levenberg–Marquardt with patterns and Jacobian rows on the device. Either side can solve."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, NamedTuple, TypeAlias

from paramsim.hardware.accelerator.accelerator import Accelerator, Run
from paramsim.hardware.accelerator.commands import Command, Copy, Launch, OnHost, Wait
from paramsim.hardware.accelerator.waves import Kernel
from paramsim.neural.levenberg_marquardt import Problem, normal_equations, nrms, solved
from paramsim.schemes.gpu.device import DeviceOptions, accelerator, columns, memory_status
from paramsim.schemes.gpu.grids import Grids, Traffic
from paramsim.schemes.levenberg_marquardt import train
from paramsim.schemes.scheme import Job, Outcome, Scheme
from paramsim.specs.machines.accelerator import AcceleratorMachine
from paramsim.specs.reading.fields import OneOf
from paramsim.specs.workloads.levenberg_marquardt import LevenbergMarquardt
from paramsim.work import Work

Commands: TypeAlias = Sequence[Command["Learner"]]


class Options(DeviceOptions):
    solve: Annotated[str, OneOf("host", "device")] = "host"  # where the equations are solved


class Program(NamedTuple):
    """A part ends with the host waiting if its next move depends on the result."""

    linearise: Commands
    solve: Commands
    evaluate: Commands
    validate: Commands


class Learner:
    """The host's arrays, and the device's, whose names begin with an underscore."""

    def __init__(self, machine: Accelerator, program: Program, problem: Problem) -> None:
        self.machine, self.program, self.problem = machine, program, problem
        self.parameters, self._training, self._validation = problem.start()
        self.tried = self._parameters = self.parameters
        self.damping = self.error = 0.0

    def evaluate(self) -> float:
        self.machine.run(self.program.evaluate, self)
        return self.error

    def linearise(self) -> None:
        self.machine.run(self.program.linearise, self)

    def attempt(self, damping: float) -> float:
        self.damping = damping
        self.machine.run(self.program.solve, self)
        return self.evaluate()

    def accept(self) -> None:
        self.parameters = self.tried

    def validate(self) -> float:
        self.machine.run(self.program.validate, self)
        return self.error

    def send(self, accepted: bool) -> None:
        self._parameters = self.parameters if accepted else self.tried

    def forward(self, validating: bool) -> None:
        inputs, self._targets = self._validation if validating else self._training
        activations = self.problem.network.forward(self._parameters, inputs)
        self._latest = self._targets - activations.values[-1]
        if not validating:
            self._activations, self._errors = activations, self._latest

    def add_errors(self) -> None:
        self._error = nrms(self._latest, self._targets)

    def fetch_error(self) -> None:
        self.error = self._error

    def differentiate(self) -> None:
        self._jacobian = self.problem.network.jacobian(self._parameters, self._activations)

    def multiply(self) -> None:
        self._systems = normal_equations(self._jacobian, self._errors, self.problem.systems)

    def fetch_systems(self) -> None:
        self.systems = self._systems

    def solve(self) -> None:
        self.tried = self.parameters + solved(self.systems, self.damping)

    def solve_on_device(self) -> None:
        self._step = solved(self._systems, self.damping)

    def fetch_step(self) -> None:
        self.step = self._step

    def add_step(self) -> None:
        self.tried = self.parameters + self.step


def program_for(problem: Problem, grids: Grids, solve_on: str) -> Program:
    network = problem.network
    size, kept = network.parameters, 2 * sum(network.widths)  # a pattern's values and sums

    def errors(patterns: int, validating: bool) -> Commands:
        """A thread for each pattern, and then one block that adds up their errors."""
        forward = grids.each("forward", patterns, network.forward_work(), kept, shared=size)
        add = Kernel("sum errors", 1, grids.reduction(patterns, Work(add=1), Work(add=1)), patterns)
        return [
            Copy("parameters", size, "device", partial(Learner.send, accepted=validating)),
            Launch(forward, partial(Learner.forward, validating=validating)),
            Launch(add, Learner.add_errors),
            Copy("error", 1, "host", Learner.fetch_error),
            Wait(),
        ]

    rows = grids.each("Jacobian", problem.rows, network.row_work(), kept + size, shared=size)
    # The errors are one more column of the right-hand factor, which gives Jᵀe beside JᵀJ.
    *first, last = (
        grids.product("Hessian", (count, problem.rows, count + 1), Work(dot=1), Work(), Traffic())
        for count in problem.systems
    )
    linearise: list[Command[Learner]] = [
        Launch(rows, Learner.differentiate),
        *map(Launch, first),
        Launch(last, Learner.multiply),
    ]
    if solve_on == "host":
        fetch = Copy("equations", problem.normal_words(), "host", Learner.fetch_systems)
        linearise += [fetch, Wait()]
        solve: Commands = [OnHost("solve", problem.solve_work(), Learner.solve)]
    else:
        *first, last = (grids.elimination("solve", count) for count in problem.systems)
        solve = [
            *map(Launch, first),
            Launch(last, Learner.solve_on_device),
            Copy("step", size, "host", Learner.fetch_step),
            Wait(),
            OnHost("add the step", Work(add=size), Learner.add_step),
        ]
    return Program(
        linearise,
        solve,
        errors(problem.patterns, validating=False),
        errors(problem.validation_patterns, validating=True),
    )


def run(job: Job[AcceleratorMachine, LevenbergMarquardt, Options]) -> Outcome:
    machine, grids = accelerator(job), Grids(job.machine.device, job.options.tile)
    program = program_for(job.workload.problem(job.seed), grids, job.options.solve)
    problem, progress, _ = trained = train(job, partial(Learner, machine, program))

    def timed(*commands: Command[Learner]) -> Run:
        return machine.run(commands, record=job.record)

    trial = *program.solve, *program.evaluate
    whole = (
        timed(*program.linearise, *trial)
        .times(progress.jacobians)
        .then(timed(*trial).times(progress.trials - progress.jacobians))
        .then(timed(*program.evaluate))
        .then(timed(*program.validate).times(progress.validations))
    )
    ends = problem.network.widths[0] + problem.network.widths[-1]
    data = (problem.patterns + problem.validation_patterns) * ends
    setup = timed(Copy("patterns", data, "device"), Wait())
    if job.options.setup:
        whole = whole.then(setup)
    factors = max(problem.systems) ** 2 if job.options.solve == "device" else 0
    words = problem.words() + factors
    status = memory_status(job.machine, words)
    return trained.outcome(whole.usage, status, columns(machine, whole, setup, words))


SCHEME = Scheme(run, Options, ("connection", "pattern"))
