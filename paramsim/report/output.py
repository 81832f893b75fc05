"""Running an experiment into its folder, and everything that it leaves there."""

from dataclasses import replace
from functools import partial

from paramsim.errors import InputError
from paramsim.report import records
from paramsim.report.backend import import_matplotlib
from paramsim.report.checks import check_results
from paramsim.report.folder import File, OutputFolder
from paramsim.report.page.page import report_html
from paramsim.report.plots.choice import Picture
from paramsim.report.writing import writing
from paramsim.studies.columns import CURVE
from paramsim.studies.curves import swept
from paramsim.studies.experiment import Plan, Results
from paramsim.studies.sweeps.journal import RESUME, Journal
from paramsim.studies.sweeps.sweep import Sweep


def run_into(folder: OutputFolder, plan: Plan, sweep: Sweep, plots: bool) -> Results:
    """After any failure the journal stays, so that a mended file's points need not run again."""
    with folder.held():
        journal = Journal(folder.journal, partial(writing, folder.journal, RESUME))
        results = Results(plan, swept(replace(sweep, journal=journal), plan.points))
        files = [
            File("results", ".csv", records.results_csv(results)),
            File("comparison", ".csv", records.comparison_csv(results)),
            File("run", ".json", records.run_json(results)),
        ]
        if any(CURVE in row for row in results.rows):
            files.append(File("curves", ".csv", records.curves_csv(results)))
        try:
            check_results(results)
            drawn = _draw(results) if plots else []
            page = File("report", ".html", report_html(results, drawn))
        except InputError:  # in a table or a plot: the rows are good all the same
            folder.replace(files)
            raise
        folder.replace([*files, *(File(p.stem, ".png", p.png) for p in drawn), page])
        journal.discard()
    return results


def _draw(results: Results) -> list[Picture]:
    import_matplotlib()
    from paramsim.report.plots.pictures import pictures

    return list(pictures(results))
