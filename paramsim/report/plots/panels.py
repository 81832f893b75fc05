"""A figure with one panel for each value of a column."""

import math
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from paramsim.report.canvas import new_figure, wrapped
from paramsim.report.plots.chart import Chart
from paramsim.studies.columns import Row
from paramsim.training.job import Cell

STATUSES = {"out-of-memory": "out of memory", "failed": "failed", "not-applicable": "cannot run"}


class Panel(NamedTuple):
    axes: Axes
    value: Cell
    rows: list[Row]
    is_leftmost: bool


def lay_out(
    chart: Chart, width: float = 5.8, height: float = 3.9, most_across: int = 3
) -> tuple[Figure, list[Panel]]:
    """The sizes are those of a panel that stands alone. Several are each a little smaller."""
    groups = chart.panels()
    across = min(2 if len(groups) == 4 else len(groups), most_across)
    down = math.ceil(len(groups) / across)
    shrink = (1.0, 0.72, 0.6)[across - 1]
    figure = new_figure(width * shrink * across, height * down * (0.85 if down > 1 else 1))
    panels = []
    for index, (value, rows) in enumerate(groups.items()):
        axes = figure.add_subplot(down, across, index + 1)
        if chart.plot.panels:
            axes.set_title(wrapped(chart.name([chart.plot.panels], [value]), 38))
        panels.append(Panel(axes, value, rows, index % across == 0))
    return figure, panels
