"""Real git repositories for tests, and perfgate run on them as a user would."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from perfgate.git import Repository

PERFGATE = [sys.executable, "-m", "perfgate"]


class Project:
    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")

    @property
    def repo(self):
        return Repository(self.root)

    def git(self, *args):
        done = subprocess.run(["git", *map(str, args)], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                path.write_text(textwrap.dedent(content).lstrip("\n"))

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def start(self, *args, env=None, **options):
        command = [*PERFGATE, *map(str, args)]
        # Not by -m from the project's root, whose modules would then shadow perfgate's.
        env = os.environ | {"PYTHONSAFEPATH": "1"} | (env or {})
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen(command, cwd=self.root, env=env, text=True, **pipes)

    def run(self, *args, env=None):
        with self.start(*args, env=env) as process:
            out, err = process.communicate(timeout=300)
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def json(self, *args, env=None):
        done = self.run(*args, "--json", env=env)
        return Answer(json.loads(done.stdout), done)

    def check(self, *args, env=None):
        """The last commit against its parent."""
        return self.json("check", "--base", "HEAD~1", "--head", "HEAD", *args, env=env)

    def plan(self, *args):
        return self.json("plan", "--base", "HEAD~1", "--head", "HEAD", *args)


class Answer(dict):
    def __init__(self, document, done):
        super().__init__(document)
        self.code, self.stderr = done.returncode, done.stderr
        self.rows = {row["name"]: row for row in document.get("benchmarks", ())}

    @property
    def outcomes(self):
        return {name: row["outcome"] for name, row in self.rows.items()}

    @property
    def selected(self):
        return {name for name, row in self.rows.items() if row["run"]}


ASV = """
[benchmarks.s]
harness = "asv"
path = "benchmarks"
"""

COUNTED = {
    "perfgate.toml": ASV,
    "lib.py": "def cost():\n    return 10\n\n\ndef idle():\n    return 1\n",
    "benchmarks/b.py": "import lib\n\n\ndef track_cost():\n    return lib.cost()\n",
}
"""A project whose benchmark reports a number, so that its outcomes do not depend on the machine."""


def costing(value):
    return {"lib.py": COUNTED["lib.py"].replace("10", str(value))}


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
