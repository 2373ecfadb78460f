"""What the scripts that time perfgate beside its peers share."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

PERFGATE = Path(sys.executable).with_name("perfgate")
IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "bench"), ("EMAIL", "bench@example.invalid"))
}


class Timed(NamedTuple):
    seconds: float
    peak: int
    """Bytes, of the largest process."""
    code: int
    output: str


def timed(command, root, *, codes=(0,), env=None):
    env = os.environ | IDENTITY | (env or {})
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=root, env=env, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in codes:
        sys.exit(f"{command} exited with {process.returncode}:\n{output[-4000:]}")
    return Timed(time.perf_counter() - start, usage.ru_maxrss * 1024, process.returncode, output)


def git(root, *args):
    return timed(["git", *args], root).output.strip()


def forget_profiles(root):
    for ref in git(root, "for-each-ref", "--format=%(refname)", "refs/perfgate").split():
        git(root, "update-ref", "-d", ref)


def check(root, base, head, *options):
    """The seconds that `perfgate check` takes, and its verdict."""
    done = timed(
        [PERFGATE, "check", "--base", base, "--head", head, "--json", *options], root, codes=(0, 1, 2)
    )
    verdict = json.loads(done.output)
    if "benchmarks" not in verdict:
        sys.exit(verdict["error"])
    return done.seconds, verdict


def _shutil(call):
    return f'python -c "import shutil; shutil.{call}"'


class Asv:
    """asv on a repository. In place of a build it copies the package, which takes milliseconds."""

    def __init__(self, python, folder, repository, suite, package):
        self._command, self._folder = [python, "-m", "asv"], Path(folder)
        self._folder.mkdir()
        site = "{env_dir}/lib/" + next(Path(python).parents[1].glob("lib/python3*")).name + "/site-packages"
        shared = timed([python, "-c", "import site; print(site.getsitepackages()[0])"], folder).output.strip()
        # asv keeps its description of the machine in the home folder.
        self._env = {"HOME": str(folder)}
        config = {
            "version": 1,
            "project": package,
            "repo": str(repository),
            "branches": ["HEAD"],
            "benchmark_dir": str(suite),
            "environment_type": "virtualenv",
            "build_command": [],
            "install_command": [_shutil(f"copytree('{{build_dir}}/{package}', '{site}/{package}')")],
            "uninstall_command": [_shutil(f"rmtree('{site}/{package}', True)")],
        }
        (self._folder / "asv.conf.json").write_text(json.dumps(config))
        self._run("machine", "--yes")
        self._run("setup", codes=(0, 1))  # It exits with 1 when it succeeds, too.
        # Both tools use the same dependencies.
        [own] = self._folder.glob("env/*/lib/python3*/site-packages")
        (own / "shared.pth").write_text(shared)

    def _run(self, *args, codes=(0,)):
        return timed([*self._command, *args], self._folder, codes=codes, env=self._env)

    def continuous(self, base, head, *options):
        """The seconds that it takes at perfgate's threshold, and the benchmarks that it finds slower."""
        done = self._run("continuous", "--factor", "1.05", *options, base, head, codes=(0, 1))
        rows = [line.split("|") for line in done.output.splitlines() if line.startswith("| +")]
        if done.code != bool(rows):
            sys.exit(f"asv failed:\n{done.output[-4000:]}")
        return done.seconds, {row[-2].strip() for row in rows}
