"""Levenberg–Marquardt on one node. Any others stay idle."""

from paramsim.engine.usage import Usage
from paramsim.hardware.mimd.engines import run_steps
from paramsim.hardware.mimd.multicomputer import Multicomputer
from paramsim.hardware.mimd.steps import Compute
from paramsim.neural.levenberg_marquardt import Sequential
from paramsim.schemes.levenberg_marquardt import train
from paramsim.schemes.mimd.program import memory_status
from paramsim.schemes.mimd.sequential.one_node import on_one_node
from paramsim.schemes.scheme import Job, Outcome
from paramsim.specs.machines.mimd import MimdMachine
from paramsim.specs.reading.fields import Spec
from paramsim.specs.workloads.levenberg_marquardt import LevenbergMarquardt


def run(job: Job[MimdMachine, LevenbergMarquardt, Spec]) -> Outcome:
    problem, progress, _ = trained = train(job, Sequential)
    machine = Multicomputer(job.machine, 1)

    def timed(*steps: Compute[None]) -> Usage:
        return run_steps(machine, steps, None, job.engine, job.record)

    linearise = Compute[None]("normal equations", problem.normal_work())
    evaluate = Compute[None]("forward", problem.forward_work(problem.patterns))
    trial = Compute[None]("solve", problem.solve_work()), evaluate
    validate = Compute[None]("validate", problem.forward_work(problem.validation_patterns))
    usage = (
        timed(linearise, *trial)
        .times(progress.jacobians)
        .then(timed(*trial).times(progress.trials - progress.jacobians))
        .then(timed(evaluate))
        .then(timed(validate).times(progress.validations))
    )
    words = problem.words() + max(problem.systems) ** 2  # and the factors
    return trained.outcome(usage, memory_status(job.machine, words))


SCHEME = on_one_node(run)
