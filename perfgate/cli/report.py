"""`perfgate report`."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import click

from perfgate.ci.local import links_of
from perfgate.cli.options import (
    FILE,
)
from perfgate.cli.verdicts import Outputs, folded_option, last_results, output_options
from perfgate.common import documents
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.model.plan import Plan
from perfgate.model.results import Results
from perfgate.report.links import NO_LINKS


@click.command()
@click.argument("files", metavar="[RESULTS]...", nargs=-1, type=FILE)
@click.option("--plan", "plan_file", type=FILE, help="The plan that the results must answer.")
@folded_option
@output_options
def report(files: Sequence[Path], plan_file: Path | None, outputs: Outputs) -> int:
    """Give the verdict on the results of `run`: by default, the last in this clone."""
    from perfgate.gate.verdict import make_report

    if not (files or plan_file):
        files = [last_results(Repository.find(Path.cwd()))]
        if not files[0].exists():
            raise PerfgateError(
                "There are no results to report. Run `perfgate run` first, or name its files."
            )
    results = [documents.read(path, Results) for path in files]
    planned = documents.read(plan_file, Plan) if plan_file else results[0].plan
    verdict, links = make_report(planned, results), NO_LINKS
    with contextlib.suppress(PerfgateError):  # Results can be reported outside any clone.
        links = links_of(Repository.find(Path.cwd()), verdict)
    return outputs.show(verdict, links)
