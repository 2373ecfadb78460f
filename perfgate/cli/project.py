"""The commands that set a project up: init, doctor and profile."""

import sys
from pathlib import Path

import click

from perfgate.cli.output import config_option, json_option, print_json, print_text, showing_progress
from perfgate.config import sources
from perfgate.errors import PerfgateError
from perfgate.git import Repository, revisions
from perfgate.model import documents
from perfgate.model.text import count
from perfgate.pipeline import scaffold
from perfgate.pipeline.doctor import examine
from perfgate.pipeline.profiling import ProfileSummary, profile_all
from perfgate.report.terminal import Page


@click.command()
@click.option("--force", is_flag=True, help="Replace an existing perfgate.toml.")
@json_option
def init(force: bool, as_json: bool) -> None:
    """Find the project's benchmarks and write perfgate.toml."""
    repo = Repository.find(Path.cwd())
    path = repo.root / "perfgate.toml"
    if not force and (path.exists() or sources.from_work_tree(repo)):
        raise PerfgateError("This project has a config already. Edit it, or write a new one with --force.")
    config = scaffold.propose(repo)
    if not config.benchmarks:
        raise PerfgateError(
            f"No benchmarks found. Write perfgate.toml with a table for each, like these:\n{scaffold.EXAMPLE}"
        )
    text = scaffold.to_toml(config)
    documents.write(path, text.encode())
    if as_json:
        print_json({"version": 1, "written": [str(path)], "config": config})
        return
    page = Page(sys.stdout.isatty())
    page.line(f"Wrote perfgate.toml:\n\n{text}\nCommit it, then run `perfgate check` on a branch.")
    print_text(str(page))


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


@click.command()
@click.argument("rev", required=False)
@config_option
@json_option
def profile(rev: str | None, config: Path | None, as_json: bool) -> int:
    """Profile every benchmark afresh, at REV or in the work tree, and cache the profiles."""
    repo = Repository.find(Path.cwd())
    revision = revisions.resolve(repo, rev) if rev is not None else revisions.work_tree(repo)
    setup = sources.load_setup(repo, revision, revision, config)
    with showing_progress() as progress:
        profiled, _ = profile_all(repo, revision, setup.head, progress)
    failed = [each for each in profiled.benchmarks if each.error]
    if as_json:
        print_json(profiled)
    else:
        page = Page(sys.stdout.isatty())
        done = count(len(profiled.benchmarks) - len(failed), "benchmark")
        page.line(f"Profiled {done} at {revision.label} with {profiled.interpreter}.\n")
        rows = ((b.name, str(len(b.functions)), f"{b.work:,}", _remark(b)) for b in profiled.benchmarks)
        page.table(("Benchmark", "Functions", "Work", "Most time in"), rows)
        for each in failed:
            page.line(f"\n{each.name}: {each.error}", "error")
        for warning in profiled.warnings:
            page.line(f"\nWarning: {warning}", "inconclusive")
        print_text(str(page))
    return 2 if failed else 0


def _remark(summary: ProfileSummary) -> str:
    if summary.error or summary.skip is not None:
        return "failed" if summary.error else f"skipped by its harness: {summary.skip}"
    top = [f"{each.name} ({each.path}) {each.share:.0%}" for each in summary.functions[:1] if each.share]
    return "; ".join(top + summary.gaps)
