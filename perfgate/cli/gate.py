"""The commands of the gate: check, and its three stages."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perfgate.cli.output import (
    FILE,
    config_option,
    json_option,
    print_json,
    print_text,
    showing_progress,
    tell,
    withdraw,
)
from perfgate.cli.verdicts import markdown_option, refuse_two_outputs, show
from perfgate.common import documents
from perfgate.config.sources import load_setup
from perfgate.errors import PerfgateError
from perfgate.git import Repository, revisions
from perfgate.model.plan import Plan
from perfgate.model.results import Results
from perfgate.startup import importing_meanwhile
from perfgate.workspace import interpreter

if TYPE_CHECKING:
    from perfgate.selection.selector import Selector


def _comparing(command: Callable[..., Any]) -> Callable[..., Any]:
    options = (
        click.option("--base", metavar="REV", help="Default: the merge base with the default branch."),
        click.option("--head", metavar="REV", help="Default: the work tree, with its uncommitted changes."),
        click.option("--all", "full", is_flag=True, help="Measure every benchmark, affected or not."),
        click.option("--scheduled", is_flag=True, help="A full run that also audits skips and judges drift."),
        config_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


def _plan(
    repo: Repository,
    base: str | None,
    head: str | None,
    full: bool,
    scheduled: bool,
    config: Path | None,
    shards: int = 1,
) -> "Selector":
    with importing_meanwhile("perfgate.gate.plan"):
        new = revisions.resolve(repo, head) if head is not None else revisions.work_tree(repo)
        old = revisions.resolve(repo, base) if base is not None else revisions.default_base(repo, new)
        setup = load_setup(repo, old, new, config)
        python = interpreter.find(setup.base, repo.root)
    from perfgate.gate.plan import make_plan
    from perfgate.selection.selector import Selector

    request = Plan(base=old, head=new, full=full or scheduled, scheduled=scheduled, setup=setup)
    selector = Selector(repo, request)
    make_plan(selector, python, shards)
    return selector


@click.command()
@_comparing
@click.option("--accept", is_flag=True, help="Accept what regresses, and make head its level.")
@json_option
@markdown_option
def check(accept: bool, as_json: bool, markdown: Path | None, **comparison: Any) -> int:
    """Plan, run and report: the whole gate."""
    refuse_two_outputs(as_json, markdown)
    repo = Repository.find(Path.cwd())
    selector = _plan(repo, **comparison)
    planned = selector.plan
    from perfgate.gate import acceptance
    from perfgate.gate.record import record_locally
    from perfgate.gate.run import run_plan
    from perfgate.gate.verdict import conclude, make_report

    with showing_progress() as progress:
        results = [run_plan(selector, progress)]
    verdict = make_report(planned, results)
    if accept:
        verdict = conclude(
            acceptance.apply(verdict, [acceptance.acceptance_of(verdict, None, None)]), planned.setup.policy
        )
    record_locally(repo, planned.setup.policy.store, verdict, results)
    return show(verdict, as_json, markdown)


@click.command()
@_comparing
@click.option(
    "--shards", type=click.IntRange(1, 256), default=1, help="Split the work among at most this many."
)
@click.option("-o", "--output", type=FILE, help="Write the plan here, for `run`.")
@json_option
def plan(output: Path | None, as_json: bool, **comparison: Any) -> None:
    """Say which benchmarks a change can affect, and why, without running any."""
    withdraw(output)
    planned = _plan(Repository.find(Path.cwd()), **comparison).plan
    if output:
        documents.write(output, documents.encode(planned))
    if as_json:
        print_json(planned)
    else:
        from perfgate.report.terminal import render_plan

        print_text(render_plan(planned, sys.stdout.isatty()))


@click.command()
@_comparing
@click.option("--plan", "plan_file", type=FILE, help="A plan to carry out. Default: make one.")
@click.option("--shard", type=int, help="Carry out only this shard of the plan, counted from 0.")
@click.option("-o", "--output", type=FILE, help="Write the results here. Default: where `report` looks.")
@json_option
def run(
    plan_file: Path | None, shard: int | None, output: Path | None, as_json: bool, **comparison: Any
) -> None:
    """Measure base against head, and save the samples for `report`."""
    from perfgate.gate.run import run_plan
    from perfgate.selection.selector import Selector

    withdraw(None if output == plan_file else output)
    repo = Repository.find(Path.cwd())
    if plan_file and any(comparison.values()):
        raise click.UsageError(
            "A plan already holds the revisions and the config. Leave out one or the other."
        )
    withdraw(None if output else _last_results(repo))
    selector = Selector(repo, documents.read(plan_file, Plan)) if plan_file else _plan(repo, **comparison)
    with showing_progress() as progress:
        results = run_plan(selector, progress, shard)
    documents.write(output or _last_results(repo), documents.encode(results))
    if as_json:
        print_json(results)
    else:
        tell(f"Run `perfgate report{f' {output}' if output else ''}` for the verdict.")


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
        files = [_last_results(Repository.find(Path.cwd()))]
        if not files[0].exists():
            raise PerfgateError(
                "There are no results to report. Run `perfgate run` first, or name its files."
            )
    results = [documents.read(path, Results) for path in files]
    planned = documents.read(plan_file, Plan) if plan_file else results[0].plan
    return show(make_report(planned, results), as_json, markdown)


def _last_results(repo: Repository) -> Path:
    return repo.git_dir / "perfgate" / "results.json"
