"""`perfgate doctor`."""

import sys
from pathlib import Path

import click

from perfgate.cli.options import (
    config_option,
    json_option,
    keywords_option,
)
from perfgate.cli.output import (
    print_json,
    print_text,
    showing_progress,
)
from perfgate.common.checks import Check
from perfgate.errors import PerfgateError
from perfgate.onboarding.doctor import can_try_suites, examine, try_suites
from perfgate.report.page import Page

_LONGEST_DETAIL = 2000


@click.command()
@click.option("--prove", is_flag=True, help="Slow each suite's hottest function, and see the gate catch it.")
@keywords_option
@config_option
@json_option
def doctor(prove: bool, keywords: tuple[str, ...], config: Path | None, as_json: bool) -> int:
    """Load each suite, and say what this machine can measure and how to get the rest.

    With --prove, the exit code is 1 unless the gate is proved for every suite.
    """
    checks, tried = examine(Path.cwd(), config), []
    if can_try_suites(checks):
        try:
            with showing_progress() as progress:
                tried = try_suites(Path.cwd(), config, keywords, progress, proves=prove)
        except PerfgateError as error:
            tried = [Check("suites", "limited", str(error))]
    checks += tried
    if as_json:
        print_json({"version": 1, "checks": checks})
    else:
        page = Page(sys.stdout.isatty())
        # A detail ends with the fix, which must not be cut off.
        page.table(("", "", ""), ((each.status, each.name, each.detail) for each in checks), _LONGEST_DETAIL)
        print_text(str(page))
    if prove:
        return 0 if tried and all(each.status == "ok" for each in tried) else 1
    return 2 if any(each.status == "problem" for each in checks) else 0
