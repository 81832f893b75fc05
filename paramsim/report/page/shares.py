"""Where the time of some of an experiment's runs went, on the mean node and the critical path."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from paramsim.core.ticks import to_seconds
from paramsim.errors import NotApplicable, RunFailed
from paramsim.report.labels import Labels
from paramsim.report.summary import PATH_PARTS
from paramsim.report.text import shown
from paramsim.report.views import pace, spread
from paramsim.specs.figures import BREAKDOWN
from paramsim.studies.columns import Row, grouped, telling_apart
from paramsim.studies.experiment import Results
from paramsim.studies.simulation import recorded

_MOST_STUDIES = 40
_BARS_IN_A_STUDY = 12
_MOST_PATHS = 8
_QUICK_MESSAGES = 4000  # in one update


class Part(NamedTuple):
    name: str
    time: str
    share: float


class Bar(NamedTuple):
    name: str
    time: str
    parts: list[Part]


class Group(NamedTuple):
    title: str
    bars: list[Bar]
    settings: int  # of which the bars show some


def breakdowns(results: Results, labels: Labels) -> list[Group]:
    groups, by_study = [], grouped(filter(_is_timed, results.rows), ["study"])
    for study in results.plan.experiment.studies[:_MOST_STUDIES]:
        keys = [key for key in study.varied if key != "seed"] or ["scheme", "machine", "p"]
        if settings := list(grouped(by_study.get((study.name,), []), keys).items()):
            bars = [
                _breakdown(labels.setting(keys, values), _typical(runs))
                for values, runs in spread(settings, _BARS_IN_A_STUDY)
            ]
            title = f"{study.name}: {study.spec.title}" if study.spec.title else study.name
            groups.append(Group(title, bars, len(settings)))
    return groups


def critical_paths(results: Results, labels: Labels) -> list[Bar]:
    """Each is simulated again, so only a few are."""
    points = {id(row): point for row, point in zip(results.rows, results.plan.points, strict=True)}
    studies = {study.name: study for study in results.plan.experiment.studies}
    bars = []
    for row in _representatives(results.rows):
        with suppress(NotApplicable, RunFailed):
            usage = recorded(points[id(row)], row)
            if usage and usage.critical_path:
                varied = studies[str(row["study"])].varied
                keys = list(dict.fromkeys(["study", "scheme", "machine", "workload", "p", *varied]))
                keys = keys if len(studies) > 1 else keys[1:]
                name = labels.setting(keys, [row.get(key) for key in keys])
                bars.append(_bar(name, PATH_PARTS, list(map(to_seconds, usage.critical_path))))
    return bars


def _representatives(rows: Sequence[Row]) -> list[Row]:
    """For each scheme, machine and workload: runs on many nodes that are quick to trace."""
    timed = [row for row in rows if row["status"] == "ok" and _is_timed(row)]
    quick = [row for row in timed if _messages(row) <= _QUICK_MESSAGES]
    queues = []
    kinds = grouped(quick or sorted(timed, key=_messages)[:1], ["scheme", "machine", "workload"])
    for kind in spread(list(kinds.values()), _MOST_PATHS):
        first_study = [row for row in kind if row["study"] == kind[0]["study"]]
        keys = list(kind[0])[: list(kind[0]).index("status")]
        keys = telling_apart(first_study, [], (key for key in keys if key != "seed"))
        settings = spread(list(grouped(first_study, keys).values()), 4 * _MOST_PATHS)
        runs = [_typical(runs) for runs in settings]
        widest = max(int(row["p"] or 0) for row in runs)
        on_most = [row for row in runs if row["p"] == widest]
        middle = on_most[len(on_most) // 2]
        others = [row for row in runs if row is not middle]
        queues.append([middle, *spread(others, _MOST_PATHS // len(kinds) - 1)])
    chosen = [row for turn in zip_longest(*queues) for row in turn if row][:_MOST_PATHS]
    # To trace a run of many updates may be to train it again, so those stay a small share.
    long = [id(row) for row in chosen if row["updates"] != 1]
    kept = {id(row) for row in chosen} - set(long[max(2, len(rows) // 16) :])
    return [row for row in timed if id(row) in kept]


def _is_timed(row: Row) -> bool:
    return bool(row["time_s"])


def _messages(row: Row) -> float:
    return float(row["messages"] or 0) / float(row["updates"] or 1)


def _typical(runs: list[Row]) -> Row:
    """The median over seeds."""
    return sorted(runs, key=pace)[(len(runs) - 1) // 2]


def _breakdown(name: str, row: Row) -> Bar:
    name += "" if row["status"] == "ok" else f" ({row['status']})"
    parts = [key.removesuffix("_s") for key in BREAKDOWN]
    return _bar(name, parts, [float(row[key] or 0) for key in BREAKDOWN])


def _bar(name: str, parts: Sequence[str], seconds: list[float]) -> Bar:
    whole = sum(seconds)
    found = [
        Part(part, shown("time_s", time), time / whole if whole else 0)
        for part, time in zip(parts, seconds, strict=True)
    ]
    return Bar(name, shown("time_s", whole), found)
