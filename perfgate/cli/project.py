"""The commands that set a project up: init, doctor and profile."""

import sys
from pathlib import Path

import click

from perfgate.ci.github import workflows
from perfgate.cli.output import config_option, json_option, print_json, print_text, showing_progress
from perfgate.common import documents
from perfgate.config import sources
from perfgate.errors import PerfgateError
from perfgate.gate.profile import profile_all
from perfgate.git import Repository, revisions
from perfgate.onboarding.doctor import examine
from perfgate.onboarding.init import propose, to_toml
from perfgate.report.page import Page
from perfgate.report.terminal import render_profiles


@click.command()
@click.option("--workflow/--no-workflow", default=None, help="Write the GitHub workflow too. Default: yes.")
@click.option("--action", metavar="OWNER/REPO@REF", help="Where the workflow gets perfgate from.")
@click.option("--force", is_flag=True, help="Replace files that exist.")
@json_option
def init(workflow: bool | None, action: str | None, force: bool, as_json: bool) -> None:
    """Find the project's benchmarks, and write perfgate.toml and a GitHub workflow.

    Where there is a config already, --workflow writes only the workflow.
    """
    repo = Repository.find(Path.cwd())
    files, notes = {}, []
    config = None if force and not workflow else sources.from_work_tree(repo)
    if config is None:
        config = propose(repo)
        files["perfgate.toml"] = to_toml(config)
        notes.append(files["perfgate.toml"])
    if (workflow or (files and workflow is None)) and (force or not (repo.root / workflows.PATH).exists()):
        files[workflows.PATH] = workflows.compose(repo, config, action)
        if workflows.PLACEHOLDER in files[workflows.PATH]:
            notes.append(f"In the workflow, replace {workflows.PLACEHOLDER} with perfgate's repository.")
    if not files:
        raise PerfgateError("This project is set up already. Edit its files, or replace them with --force.")
    for name, text in files.items():
        documents.write(repo.root / name, text.encode())
    if as_json:
        print_json({"version": 1, "written": list(files)})
        return
    page = Page(sys.stdout.isatty())
    page.line(
        "\n".join(
            [f"Wrote {' and '.join(files)}.\n", *notes, "Commit, then run `perfgate check` on a branch."]
        )
    )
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
    print_json(profiled) if as_json else print_text(render_profiles(profiled, sys.stdout.isatty()))
    return 2 if any(each.error for each in profiled.benchmarks) else 0
