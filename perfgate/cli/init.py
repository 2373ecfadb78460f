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
@click.option("--force", is_flag=True, help="Replace files that exist.")
@json_option
def init(workflow: bool | None, action: str | None, force: bool, as_json: bool) -> None:
    """Find the project's benchmarks, and write perfgate.toml and a GitHub workflow.

    Where there is a config already, --workflow writes only the workflow.
    """
    written, notes = set_up(Repository.find(Path.cwd()), workflow, action, force)
    if as_json:
        print_json({"version": 1, "written": written})
        return
    page = Page(sys.stdout.isatty())
    page.line(f"Wrote {' and '.join(written)}.\n")
    for note in notes:
        page.line(note)
    page.line("Run `perfgate doctor --prove` to see the gate catch a slowdown. Then commit these files.")
    print_text(str(page))
