"""`perfgate run`."""

from pathlib import Path
from typing import Any

import click

from perfgate.ci.job import Job
from perfgate.ci.local import Local
from perfgate.cli.options import (
    FILE,
    comparison_options,
    json_option,
)
from perfgate.cli.output import (
    print_json,
    showing_progress,
    tell,
    withdraw,
)
from perfgate.cli.verdicts import last_results
from perfgate.common import documents
from perfgate.git import Repository
from perfgate.model.plan import Plan


@click.command()
@comparison_options
@click.option("--plan", "plan_file", type=FILE, help="A plan to carry out. Default: make one.")
@click.option("--shard", type=int, help="Carry out only this shard of the plan, counted from 0.")
@click.option("-o", "--output", type=FILE, help="Write the results here. Default: where `report` looks.")
@json_option
def run(
    plan_file: Path | None, shard: int | None, output: Path | None, as_json: bool, **comparison: Any
) -> None:
    """Measure base against head, and save the samples for `report`."""
    if output != plan_file:
        withdraw(output)
    repo = Repository.find(Path.cwd())
    if plan_file and any(comparison.values()):
        raise click.UsageError(
            "A plan already holds the revisions and the config. Leave out one or the other."
        )
    if not output:
        withdraw(last_results(repo))
    job = Job(Local(repo, **comparison))
    selector = job.resume(documents.read(plan_file, Plan)) if plan_file else job.plan()
    with showing_progress() as progress:
        results = job.run(selector, progress, shard)
    documents.write(output or last_results(repo), documents.encode(results))
    if as_json:
        print_json(results)
    else:
        command = f"perfgate report {output}" if output else "perfgate report"
        tell(f"Run `{command}` for the verdict.")
