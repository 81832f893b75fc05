"""An experiment's points, and its results once they have run."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from paramsim.specs import limits
from paramsim.specs.experiment import Experiment, Study
from paramsim.specs.machines.machine import Machine
from paramsim.specs.published import Figure, read_published
from paramsim.specs.settings import Loaded
from paramsim.specs.workloads.workload import Workload
from paramsim.studies.columns import Row
from paramsim.studies.comparison import Comparison, Matcher
from paramsim.studies.point import Point, Resolver

_MOST_WARNINGS = 12


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    points: list[Point]
    figures: list[Figure]
    machines: list[Loaded[Machine]]  # each variant that a point uses
    workloads: list[Loaded[Workload]]


@dataclass(frozen=True)
class Results:
    plan: Plan
    rows: list[Row]  # in the order of the plan's points

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """One for each published figure, and for each value that --set sweeps besides."""
        typed = {study.name: study.typed_axes for study in self.plan.experiment.studies}
        return [
            comparison
            for figure in self.plan.figures
            if figure.value is not None
            for comparison in self._matcher.one(figure, typed.get(figure.study, ()))
        ]

    def beside(self, study: Study) -> list[Comparison]:
        """What to show with a study's rows: the blank cells too, and another study's figures."""
        source = study.spec.reading_of or study.name.lower()
        figures = (figure for figure in self.plan.figures if figure.study.lower() == source)
        return [found for figure in figures for found in self._matcher.each(figure, study.name)]

    def warnings(self) -> list[str]:
        """Of figures that nothing was compared with, and of the runs."""
        names = [study.name for study in self.plan.experiment.studies]
        lines: dict[tuple[str, str], list[Figure]] = {}
        for figure in self.plan.figures:
            if fault := self._matcher.fault(figure, names):
                lines.setdefault(fault, []).append(figure)
        unmatched = [
            f"{first.place.error(*fault)} Not compared: this figure{_more(len(others))}."
            for fault, (first, *others) in lines.items()
        ]
        return _first_few(unmatched) + run_warnings(self.rows)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.rows)


def run_warnings(rows: Iterable[Row]) -> list[str]:
    """Each once, with how many runs it is about."""
    distinct = {id(row): row for row in rows}.values()
    counts = Counter((row["study"], row["warning"]) for row in distinct if row["warning"])
    return _first_few(
        [
            f"{study}, {count:,} run{'s' * (count > 1)}: {warning}"
            for (study, warning), count in counts.items()
        ]
    )


def _first_few(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_WARNINGS
    return lines if more <= 1 else [*lines[:_MOST_WARNINGS], f"and {more:,} more of this kind."]


def _more(count: int) -> str:
    return f" and {count:,} more" if count else ""


def plan(experiment: Experiment, allow_code: bool = False) -> Plan:
    """Every fault in the files is found here, before any point runs."""
    resolver, points = Resolver(allow_code), list[Point]()
    for study in experiment.studies:
        seeds_vary = {"workload", "workload.seeds", "seed"} & set(study.varied)
        for index, settings in enumerate(study.points()):
            modes = study.numerics, study.engine
            seeded = resolver.point(settings, study.name, *modes, study.schemes).seeded()
            foreseen = len(seeded) * (1 if seeds_vary or index else len(study))
            if len(points) + foreseen > limits.POINTS:
                raise experiment.document.error(
                    (*study.key, "sweep"),
                    f"with their seeds, the points pass the limit of {limits.POINTS:,}. "
                    "Sweep fewer values, or set seed.",
                )
            points += seeded
    files = list(resolver.machines.values()), list(resolver.workloads.values())
    return Plan(experiment, points, read_published(experiment), *files)
