"""`perfgate history`."""

from pathlib import Path

import click

from perfgate.cli.options import (
    FILE,
    FILE_OR_FOLDER,
    branch_option,
    config_option,
    json_option,
)
from perfgate.cli.output import (
    print_json,
    print_text,
    tell,
    write_or_print,
)
from perfgate.common import documents
from perfgate.common.text import count, portable
from perfgate.history.loading import load_history, open_project
from perfgate.model.history import Observations

_remote_option = click.option("--remote", default="origin", metavar="NAME", help="Default: origin.")


@click.group()
def history() -> None:
    """Import, export and share the stored history."""


@history.command("import")
@click.argument("file", type=FILE_OR_FOLDER)
@click.option("--suite", metavar="NAME", help="Put NAME/ before each name. Default: the config's asv suite.")
@config_option
@json_option
def _import(file: Path, suite: str | None, config: Path | None, as_json: bool) -> None:
    """Add asv's results folder, a data.js, CSV or an export to this clone's history."""
    from perfgate.history import exchange

    done = exchange.import_file(*open_project(config), file, suite)
    if as_json:
        print_json(done)
        return
    for warning in done.warnings:
        tell(f"Warning: {warning}")
    what = f"{count(done.benchmarks, 'benchmark')} on {count(done.commits, 'commit')}"
    lines = [f"Read {what} ({done.format}): {count(done.added, 'new result')}, {done.known:,} known already."]
    lines += [f"To undo it: perfgate history forget {path}" for path in done.files]
    print_text("\n".join([*lines, "Next: `perfgate changes`. To share it: `perfgate history push`.\n"]))


@history.command("export")
@click.option("-o", "--output", type=FILE, help="Write here, as JSON if the name ends in .json.")
@branch_option
@config_option
@json_option
def _export(output: Path | None, branch: str | None, config: Path | None, as_json: bool) -> None:
    """Print the series as CSV or, with --json, every observation with its samples and ratios."""
    from perfgate.history import exchange, rows

    if as_json or (output and output.suffix == ".json"):
        everything = Observations(
            source="perfgate", observations=exchange.observations(*open_project(config))
        )
        data = documents.encode(everything) + b"\n"
    else:
        data = rows.write(load_history(None, config, branch).tracks.values())
    write_or_print(data, output)
    if output and as_json:
        print_json({"version": 1, "written": portable(str(output))})


@history.command("pull")
@_remote_option
@config_option
@json_option
def _pull(remote: str, config: Path | None, as_json: bool) -> None:
    """Add the shared history to this clone's."""
    from perfgate.history import exchange

    _say_moved(exchange.pull(*open_project(config), remote), "Fetched", as_json)


@history.command("push")
@click.option("--runs", is_flag=True, help="Also the checks that were run in this clone.")
@_remote_option
@config_option
@json_option
def _push(runs: bool, remote: str, config: Path | None, as_json: bool) -> None:
    """Add this clone's imports, labels and models to the shared history."""
    from perfgate.history import exchange

    _say_moved(exchange.push(*open_project(config), remote, runs), "Pushed", as_json)


@history.command("forget")
@click.argument("path")
@config_option
@json_option
def _forget(path: str, config: Path | None, as_json: bool) -> None:
    """Stop reading one file of the history: a damaged one, or an import. It stays in git."""
    from perfgate.history import exchange

    exchange.forget(*open_project(config), path)
    _say_moved(1, "Forgot", as_json)


def _say_moved(files: int, verb: str, as_json: bool) -> None:
    if as_json:
        print_json({"version": 1, "files": files})
    else:
        print_text(f"{verb} {count(files, 'file')}.\n")
