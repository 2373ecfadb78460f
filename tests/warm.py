"""perfgate in a process of its own, forked from one that has done the imports: most of a short run."""

import atexit
import functools
import gc
import importlib
import json
import os
import subprocess
import sys

ACTION, CLI = "perfgate.github.action", "perfgate.cli"
_ALSO = ("perfgate.cli.gate", "perfgate.cli.project", "perfgate.pipeline.running", "perfgate.report.markdown")


@functools.cache
def _parent():
    process = subprocess.Popen(
        [sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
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


def _become(module, args, folder, env, out, err):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate((os.devnull, out, err)):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND), number)
    sys.argv = ["perfgate", *args]
    # Ends as any program does, so that the exit code is the real one.
    sys.exit(sys.modules[module].main())


if __name__ == "__main__":
    sys.path[0] = os.path.dirname(sys.path[0])
    for name in (ACTION, CLI, *_ALSO):
        importlib.import_module(name)
    gc.freeze()
    for line in sys.stdin:
        if not (pid := os.fork()):
            _become(*json.loads(line))
        print(pid, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
