"""What the schemes for Levenberg–Marquardt share. A run's length depends on its trials."""

from collections.abc import Callable
from typing import Any, NamedTuple

from paramsim.engine.usage import Usage
from paramsim.errors import NotApplicable
from paramsim.neural.levenberg_marquardt import Learner, Problem, Progress, learn, minimise
from paramsim.neural.mackey_glass import Series
from paramsim.neural.training import largest_difference
from paramsim.schemes.numerics import require_memory
from paramsim.schemes.scheme import Cell, Job, Outcome
from paramsim.specs.workloads.levenberg_marquardt import LevenbergMarquardt

# In multiply-adds, or in what NumPy and Python take as long for: about a minute's training.
_MOST_WORK = 4e11
_WORK_OF_A_VALUE = 200
_WORK_OF_A_LAYER = 2e6
_WORK_OF_A_SERIES_STEP = 5e3
_INSTEAD = "To time it without training, set workload.trials_per_update=1.5."


class Trained(NamedTuple):
    problem: Problem
    progress: Progress
    max_weight_error: float | None = None

    def outcome(
        self, usage: Usage, status: tuple[str, str], fields: dict[str, Cell] | None = None
    ) -> Outcome:
        problem, progress = self.problem, self.progress
        learning: dict[str, Cell] = {
            "trials": progress.trials,
            "rejected_trials": progress.trials - progress.updates,
            "validation_nrms": progress.validation_nrms,
            "best_update": progress.best_update,
            "training_nrms": progress.training_nrms,
        }
        if problem.goal is not None:
            failure = _missed(problem, progress)
            learning["converged"] = not failure
            if failure and status[0] == "ok":
                status = "failed", failure
        return Outcome(
            usage,
            problem.work(progress),
            progress.updates,
            progress.jacobians * problem.patterns,
            problem.patterns,
            *status,
            max_weight_error=self.max_weight_error,
            fields=learning | (fields or {}),
        )


def _missed(problem: Problem, progress: Progress) -> str:
    """Why the goal was not met, if it was not."""
    least, goal = progress.validation_nrms, problem.goal
    if least is None or goal is None or least <= goal:
        return ""
    if progress.updates < problem.updates:
        end, fix = "when no step lowered the error any more", "Raise goal.nrms, or try another seed"
    else:
        end, fix = f"at the limit of {problem.updates:,} updates", "Raise updates or goal.nrms"
    return (
        f"not converged: the least validation NRMS was {least:.4g} {end}, and the goal is "
        f"{goal:g}. {fix}."
    )


def train(job: Job[Any, LevenbergMarquardt, Any], learner: Callable[[Problem], Learner]) -> Trained:
    """The trials are those of sequential training. With numerics, the scheme's learner runs too."""
    workload, problem = job.workload, job.workload.problem(job.seed)
    if workload.trials_per_update is not None:
        if job.numerics:
            raise NotApplicable(
                "with workload.trials_per_update nothing is trained. Remove it, or run without "
                "numerics."
            )
        updates, validations = problem.updates, -(-problem.updates // problem.validate_every)
        trials = round(updates * workload.trials_per_update)
        return Trained(problem, Progress(updates, updates, trials, validations))
    _require_feasible(problem, job.numerics)
    expected, progress = learn(problem)
    if not job.numerics:
        return Trained(problem, progress)
    own = learner(problem)
    progress = minimise(problem, own)
    return Trained(problem, progress, largest_difference([own.parameters], [expected]))


def _require_feasible(problem: Problem, numerics: bool) -> None:
    network, data = problem.network, problem.data
    steps = data.span(network.widths[0]) if isinstance(data, Series) else 0
    steps += problem.patterns + problem.validation_patterns
    needed = 3 * problem.words() + 5 * steps
    if numerics:
        require_memory(needed)
    else:
        require_memory(needed, f"The trials are found by training. {_INSTEAD}")
    products = (problem.normal_work() + 2 * problem.solve_work()).counts["dot"]
    values = problem.words() * _WORK_OF_A_VALUE + len(network.layers) * _WORK_OF_A_LAYER
    if problem.updates * (products + values) + steps * _WORK_OF_A_SERIES_STEP > _MOST_WORK:
        raise NotApplicable(
            f"the trials are found by training, and {problem.updates:,} updates of "
            f"{network.parameters:,} parameters on {problem.patterns:,} patterns would take this "
            f"computer too long. Make one of them smaller. {_INSTEAD}"
        )
