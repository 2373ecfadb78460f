"""The commands on a project's past: changes, dashboard, and history with its imports and exports."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perfgate.cli.output import FILE, Decorator, config_option, json_option, print_json, print_text, tell
from perfgate.common import documents, quantities
from perfgate.common.text import count, portable
from perfgate.config import sources
from perfgate.errors import PerfgateError
from perfgate.git import Repository, revisions
from perfgate.model.config import Config
from perfgate.model.history import Observations

if TYPE_CHECKING:
    from perfgate.history.analysis import History

_FILE_OR_FOLDER = click.Path(path_type=Path)
file_argument = click.argument("file", required=False, type=_FILE_OR_FOLDER)
branch_option = click.option("--branch", metavar="REV", help="Whose history to read. Default: HEAD's.")
only_option = click.option("--benchmark", "only", metavar="PATTERN", help="Only these; * and ? are wild.")
_remote_option = click.option("--remote", default="origin", metavar="NAME", help="Default: origin.")


def under(group: click.Group, name: str) -> Decorator:
    """Adds a subcommand. The module keeps a plain function, as any command in it would be a main one."""

    def add(function: Callable[..., Any]) -> Callable[..., Any]:
        group.command(name)(function)
        return function

    return add


def project(config: Path | None) -> tuple[Repository, Config]:
    repo = Repository.find(Path.cwd())
    return repo, sources.from_file(repo, config) if config else sources.from_work_tree(repo) or Config()


def read_past(
    file: Path | None, config: Path | None, branch: str | None, only: str | None = None
) -> "History":
    from perfgate.history import analysis

    try:
        Repository.find(Path.cwd())
    except PerfgateError:
        if not file:
            raise
        rules = sources.from_path(config) if config else sources.nearest(Path.cwd())
        return analysis.from_file(file, None, rules, "HEAD", only)
    repo, rules = project(config)
    tip = revisions.resolve(repo, branch).commit if branch else "HEAD"
    if file:
        return analysis.from_file(file, repo, rules, tip, only)
    found = analysis.from_store(repo, rules, tip, only)
    if not found.tracks:
        found.warnings.append(
            "There is no history yet. `perfgate check` adds to it, `perfgate history pull` fetches the "
            "shared one, and `perfgate history import` brings in another tool's."
        )
    return found


def deliver(data: bytes, output: Path | None) -> None:
    if output:
        documents.write(output, data)
    else:
        sys.stdout.buffer.write(data)


def _percentage(_: click.Context, __: click.Parameter, text: str | None) -> float:
    try:
        return quantities.fraction(text) if text else 0.0
    except quantities.BadQuantity as error:
        raise click.BadParameter(error.wanted) from None


@click.command()
@file_argument
@only_option
@click.option(
    "--min-change", callback=_percentage, metavar="PERCENT", help="Leave out smaller ones, as in 2%."
)
@branch_option
@config_option
@json_option
def changes(file: Path | None, min_change: float, as_json: bool, **choice: Any) -> None:
    """Find the lasting changes in the stored history, or in FILE.

    FILE is CSV, github-action-benchmark's data.js, or asv's results folder.
    """
    from perfgate.history.wording import render_changes

    found = read_past(file, **choice).changes(min_change)
    print_json(found) if as_json else print_text(render_changes(found, sys.stdout.isatty()))


@click.command()
@file_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="perfgate-dashboard",
    help="The folder to write. Default: perfgate-dashboard.",
)
@click.option("--url", metavar="URL", help="The repository's web address, for links. Default: origin's.")
@only_option
@branch_option
@config_option
@json_option
def dashboard(file: Path | None, output: Path, url: str | None, as_json: bool, **choice: Any) -> None:
    """Write a static site of the stored history, or of FILE. It works offline, and on GitHub Pages."""
    from perfgate.history.dashboard.publishing import publish

    found = read_past(file, **choice)
    index = portable(str(publish(found, output, url)))
    if as_json:
        sizes = {"series": len(found.tracks), "events": len(found.events)}
        print_json({"version": 1, "written": index, **sizes, "warnings": found.warnings})
        return
    for warning in found.warnings:
        tell(f"Warning: {warning}")
    print_text(f"Wrote {index}: {len(found.tracks):,} series and {count(len(found.events), 'event')}.\n")


@click.group()
def history() -> None:
    """Import, export and share the stored history."""


@under(history, "import")
@click.argument("file", type=_FILE_OR_FOLDER)
@click.option("--suite", metavar="NAME", help="Put NAME/ before each name. Default: the config's asv suite.")
@config_option
@json_option
def _import(file: Path, suite: str | None, config: Path | None, as_json: bool) -> None:
    """Add asv's results folder, a data.js, CSV or an export to this clone's history."""
    from perfgate.history import exchange

    done = exchange.import_file(*project(config), file, suite)
    if as_json:
        print_json(done)
        return
    for warning in done.warnings:
        tell(f"Warning: {warning}")
    what = f"{count(done.benchmarks, 'benchmark')} on {count(done.commits, 'commit')}"
    lines = [f"Read {what} ({done.format}): {count(done.added, 'new result')}, {done.known:,} known already."]
    lines += [f"To undo it: perfgate history forget {path}" for path in done.files]
    print_text("\n".join([*lines, "Next: `perfgate changes`. To share it: `perfgate history push`.\n"]))


@under(history, "export")
@click.option("-o", "--output", type=FILE, help="Write here, as JSON if the name ends in .json.")
@branch_option
@config_option
@json_option
def _export(output: Path | None, branch: str | None, config: Path | None, as_json: bool) -> None:
    """Print the series as CSV or, with --json, every observation with its samples and ratios."""
    from perfgate.history import exchange, rows

    if as_json or (output and output.suffix == ".json"):
        everything = Observations(source="perfgate", observations=exchange.observations(*project(config)))
        data = documents.encode(everything) + b"\n"
    else:
        data = rows.write(read_past(None, config, branch).tracks.values())
    deliver(data, output)
    if output and as_json:
        print_json({"version": 1, "written": portable(str(output))})


@under(history, "pull")
@_remote_option
@config_option
@json_option
def _pull(remote: str, config: Path | None, as_json: bool) -> None:
    """Add the shared history to this clone's."""
    from perfgate.history import exchange

    _say_moved(exchange.pull(*project(config), remote), "Fetched", as_json)


@under(history, "push")
@click.option("--runs", is_flag=True, help="Also the checks that were run in this clone.")
@_remote_option
@config_option
@json_option
def _push(runs: bool, remote: str, config: Path | None, as_json: bool) -> None:
    """Add this clone's imports, labels and models to the shared history."""
    from perfgate.history import exchange

    _say_moved(exchange.push(*project(config), remote, runs), "Pushed", as_json)


@under(history, "forget")
@click.argument("path")
@config_option
@json_option
def _forget(path: str, config: Path | None, as_json: bool) -> None:
    """Stop reading one file of the history: a damaged one, or an import. It stays in git."""
    from perfgate.history import exchange

    exchange.forget(*project(config), path)
    _say_moved(1, "Forgot", as_json)


def _say_moved(files: int, verb: str, as_json: bool) -> None:
    print_json({"version": 1, "files": files}) if as_json else print_text(f"{verb} {count(files, 'file')}.\n")
