"""perfgate in a process of its own, forked from one that has done the imports: most of a short run."""

import atexit
import functools
import gc
import importlib
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from testbed.projects import Project

ACTION, CLI = "perfgate.ci.github.action", "perfgate.cli"
FILE_SIZE = "TEST_FILE_SIZE"
"""A variable that limits the size of the files that the process and its children write."""
_ALSO = (
    *(f"perfgate.cli.{name}" for name in ("check", "plan", "run", "report", "profile", "init", "doctor")),
    *(f"perfgate.gate.{name}" for name in ("plan", "run", "profile", "record")),
    "perfgate.ci.shared_store",
    "perfgate.report.markdown",
)
"""What the two programs import only on demand, and most runs need."""


@functools.cache
def _parent():
    process = subprocess.Popen(
        [sys.executable, "-m", __name__],
        cwd=Path(__file__).parents[1],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(process.communicate)
    return process


class Forked:
    """Runs a module's `main` as the leader of a new session. One at a time, with its output in files."""

    def __init__(self, module, args, folder, env, out, err=None):
        request = [module, list(map(str, args)), str(folder), dict(env), str(out), str(err or out)]
        print(json.dumps(request), file=_parent().stdin, flush=True)
        self.pid = int(_parent().stdout.readline())

    def wait(self):
        return int(_parent().stdout.readline())


class Quick(Project):
    """A project on which perfgate starts warm."""

    def run(self, *args, env=None, out=None, err=None):
        with tempfile.TemporaryDirectory() as folder:
            own = Path(folder, "out"), Path(folder, "err")
            code = Forked(CLI, args, self.root, os.environ | (env or {}), out or own[0], err or own[1]).wait()
            said = [path.read_text(errors="replace") if path.exists() else "" for path in own]
        assert "Traceback" not in said[1], said[1]
        return subprocess.CompletedProcess(args, code, *said)


def _become(module, args, folder, env, out, err):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate((os.devnull, out, err)):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND), number)
    if size := env.get(FILE_SIZE):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(size), int(size)))
        sys.dont_write_bytecode = True  # The limit would cut the files short, for every later test.
    sys.argv = ["perfgate", *args]
    # Ends as any program does, so that the exit code is the real one.
    sys.exit(sys.modules[module].main())


if __name__ == "__main__":
    for name in (ACTION, CLI, *_ALSO):
        importlib.import_module(name)
    gc.freeze()
    for line in sys.stdin:
        if not (pid := os.fork()):
            _become(*json.loads(line))
        print(pid, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
