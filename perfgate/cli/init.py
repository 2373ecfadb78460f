"""`perfgate init`."""

import sys
from pathlib import Path

import click

from perfgate.cli.options import (
    json_option,
)
from perfgate.cli.output import (
    print_json,
    print_text,
)
from perfgate.git import Repository
from perfgate.onboarding.files import set_up
from perfgate.report.page import Page


@click.command()
@click.option("--workflow/--no-workflow", default=None, help="Write the GitHub workflow too. Default: yes.")
@click.option("--action", metavar="OWNER/REPO@REF", help="Where the workflow gets perfgate from.")
@click.option(
    "--measure-on",
    metavar="LABELS",
    help="Plan and report in the container action, and measure on a runner with these labels, such as "
    "self-hosted,rapl.",
)
@click.option("--force", is_flag=True, help="Replace files that exist.")
@json_option
def init(
    workflow: bool | None, action: str | None, measure_on: str | None, force: bool, as_json: bool
) -> None:
    """Find the project's benchmarks, and write perfgate.toml and a GitHub workflow.

    Where there is a config already, --workflow writes only the workflow.
    """
    if measure_on is not None and (workflow is False or not all(map(str.strip, measure_on.split(",")))):
        raise click.UsageError(
            "--measure-on takes a runner's labels, separated by commas, and writes a workflow."
        )
    repo = Repository.find(Path.cwd())
    written, notes = set_up(repo, True if measure_on else workflow, action, force, measure_on)
    if as_json:
        print_json({"version": 1, "written": written})
        return
    page = Page(sys.stdout.isatty())
    page.line(f"Wrote {' and '.join(written)}.\n")
    for note in notes:
        page.line(note)
    page.line("Run `perfgate doctor --prove` to see the gate catch a slowdown. Then commit these files.")
    print_text(str(page))
