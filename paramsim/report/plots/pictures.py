"""Drawing each of an experiment's plots as a PNG picture."""

from collections.abc import Iterator

from paramsim.report.canvas import GREY, finish, house_style, new_figure, wrapped
from paramsim.report.labels import Labels
from paramsim.report.plots.bars import draw_bars, draw_breakdown
from paramsim.report.plots.chart import Chart
from paramsim.report.plots.choice import Picture, chosen_plots
from paramsim.report.plots.curves import draw_curves
from paramsim.report.plots.lines import draw_lines
from paramsim.report.plots.maps import draw_heat, draw_winner
from paramsim.studies.curves import curve_of
from paramsim.studies.experiment import Results

_KINDS = {
    "line": draw_lines,
    "heat": draw_heat,
    "winner": draw_winner,
    "bar": draw_bars,
    "breakdown": draw_breakdown,
    "curves": draw_curves,
}


def pictures(results: Results) -> Iterator[Picture]:
    labels = Labels(machine.spec for machine in results.plan.machines)
    for asked in chosen_plots(results):
        chart = Chart(results, asked, labels)
        with house_style():
            why = _why_empty(chart)
            png = _notice(chart, why) if why else _KINDS[chart.plot.kind](chart)
        yield Picture(chart.stem, chart.title, png)


def _why_empty(chart: Chart) -> str:
    plot, rows = chart.plot, chart.rows
    if not rows:
        return "No row matches this plot's 'where'."
    if all(row["time_s"] is None for row in rows):
        return f"No run succeeded. The first is {rows[0]['status']}: {rows[0]['reason']}"
    if plot.kind == "curves":
        name = plot.y if "y" in plot.model_fields_set else "loss"
        has_one = any(name in curve_of(row) for row in rows)
        return "" if has_one else f"No run has a curve of {name.replace('_', ' ')}."
    needed = [plot.x] if plot.kind == "breakdown" else [plot.x, plot.y]
    for column in needed + [plot.value] * (plot.kind == "heat"):
        if all(row.get(column) is None for row in rows):
            return f"No run has a value of {column}."
    return ""


def _notice(chart: Chart, text: str) -> bytes:
    figure = new_figure(6.5, 1.4)
    axes = figure.add_subplot()
    axes.set_axis_off()
    axes.text(0.5, 0.5, wrapped(text, 80, 5), ha="center", va="center", color=GREY)
    return finish(figure, chart.title)
