"""`perfgate report`."""

from collections.abc import Sequence
from pathlib import Path

import click

from perfgate.cli.options import (
    FILE,
    json_option,
)
from perfgate.cli.verdicts import last_results, markdown_option, refuse_two_outputs, show
from perfgate.common import documents
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.model.plan import Plan
from perfgate.model.results import Results


@click.command()
@click.argument("files", metavar="[RESULTS]...", nargs=-1, type=FILE)
@click.option("--plan", "plan_file", type=FILE, help="The plan that the results must answer.")
@json_option
@markdown_option
def report(files: Sequence[Path], plan_file: Path | None, as_json: bool, markdown: Path | None) -> int:
    """Give the verdict on the results of `run`: by default, the last in this clone."""
    from perfgate.gate.verdict import make_report

    refuse_two_outputs(as_json, markdown)
    if not (files or plan_file):
        files = [last_results(Repository.find(Path.cwd()))]
        if not files[0].exists():
            raise PerfgateError(
                "There are no results to report. Run `perfgate run` first, or name its files."
            )
    results = [documents.read(path, Results) for path in files]
    planned = documents.read(plan_file, Plan) if plan_file else results[0].plan
    return show(make_report(planned, results), as_json, markdown)
