"""The command line: one module a command, which parses, calls and prints.

`--help` imports every command, so each imports slow libraries only once it runs.
"""

import importlib
import keyword
import os
import signal
import sys
from typing import NoReturn

import click

from perfgate import __version__, startup
from perfgate.cli.output import fail
from perfgate.errors import PerfgateError

COMMANDS = (
    "assert",
    "bisect",
    "changes",
    "check",
    "compare",
    "dashboard",
    "doctor",
    "history",
    "init",
    "plan",
    "profile",
    "replay",
    "report",
    "run",
    "train",
    "triage",
)
"""Each is a function in the module of the same name. A Python keyword gets a trailing underscore."""


_ON_WINDOWS = ("changes", "compare", "dashboard")


def _needing_unix(name: str) -> click.Command:
    """In place of a command whose module cannot even be imported here."""

    def refuse(**_: object) -> NoReturn:
        raise PerfgateError(
            f"`perfgate {name}` needs Linux or macOS, so run it in WSL. On Windows itself, only "
            f"{', '.join(_ON_WINDOWS[:-1])} and {_ON_WINDOWS[-1]} work."
        )

    anything = click.Argument(["arguments"], nargs=-1, type=click.UNPROCESSED)
    settings = {"ignore_unknown_options": True}
    return click.Command(name, settings, refuse, [anything], "Needs Linux or macOS, or WSL.")


class _Commands(click.Group):
    """Imports only the command that is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if sys.platform == "win32" and cmd_name not in _ON_WINDOWS:
            return _needing_unix(cmd_name)
        name = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{name}"), name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="perfgate")
def perfgate() -> None:
    """Keep performance regressions out, by benchmarking only what a change can affect.

    Start with `perfgate init`, then run `perfgate check` on a branch.

    Exit codes: 0 pass, 1 a regression, 2 perfgate could not do its job.
    """


def main() -> NoReturn:
    startup.spare_the_collector()
    # Unwind, so that processes and checkouts are cleaned up. A background job starts with SIGINT ignored.
    for name in {"SIGINT", "SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], signal.default_int_handler)
    try:
        sys.exit(perfgate.main(prog_name="perfgate", standalone_mode=False) or 0)
    except click.UsageError as error:
        if "--json" not in sys.argv:
            error.show()
            sys.exit(2)
        fail(error.format_message())
    except PerfgateError as error:
        fail(str(error))
    except (click.Abort, KeyboardInterrupt):
        fail("Interrupted.")
    except MemoryError as error:
        error.__traceback__ = None  # Its frames hold the memory.
        given = [word for word in sys.argv[2:] if os.path.isfile(word)]
        where = f" while working on {' and '.join(given)}" if given else ""
        fail(f"perfgate ran out of memory{where}. Give it more, or use fewer benchmarks or samples.")
    except OSError as error:
        fail(f"{error}. Check that the disk has room, and the permissions.")
    except Exception:
        # Python's own exit code, 1, would read as a regression.
        sys.excepthook(*sys.exc_info())
        fail("This is a bug in perfgate. Please report it with the traceback above.")
