"""`perfgate doctor`."""

import sys
from pathlib import Path

import click

from perfgate.cli.options import (
    config_option,
    json_option,
)
from perfgate.cli.output import (
    print_json,
    print_text,
)
from perfgate.onboarding.doctor import examine
from perfgate.report.page import Page


@click.command()
@config_option
@json_option
def doctor(config: Path | None, as_json: bool) -> int:
    """Say what this machine can measure, and how to get the rest."""
    checks = examine(Path.cwd(), config)
    if as_json:
        print_json({"version": 1, "checks": checks})
    else:
        page = Page(sys.stdout.isatty())
        page.table(("", "", ""), ((each.status, each.name, each.detail) for each in checks))
        print_text(str(page))
    return 2 if any(each.status == "problem" for each in checks) else 0
