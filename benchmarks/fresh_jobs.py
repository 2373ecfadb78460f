"""What each tool pays on a new runner, where nothing is cloned, installed or cached."""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

from testbed.fake_github import FakeGitHub
from testbed.hosting import Hosted, Trigger, fresh_runner
from tools import Asv, git, timed


class PerfgateJobs:
    """The host action on pushes to a remote, which holds the profiles of the clone as they stand."""

    def __init__(self, folder, root, config):
        self._folder, self._root, self._config = folder, root, config
        self._github = FakeGitHub()
        self._hosted = Hosted(folder, self._github)
        # The remote borrows the clone's objects, so that no push has to send the whole history.
        Path(self._hosted.remote, "objects/info/alternates").write_text(f"{root}/.git/objects\n")

    def seconds(self, base, head):
        """From the clone to the verdict. Returns that verdict too."""
        before = self._with_config(base, parent=base)
        after = self._with_config(head, parent=before)
        refs = f"+{after}:refs/heads/main", "+refs/perfgate/*:refs/perfgate/*"
        git(self._root, "push", "-q", self._hosted.remote, *refs)
        trigger = Trigger("push", "refs/heads/main", after, {"before": before, "after": after})
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            runner = fresh_runner(Path(folder))
            started = time.perf_counter()
            job = self._hosted.run(trigger, "check", **runner)
            return time.perf_counter() - started, job.report

    def _with_config(self, commit, parent):
        """The action reads its config from the commits."""
        env = {"GIT_INDEX_FILE": str(self._folder / "index")}
        blob = git(self._root, "hash-object", "-w", self._config)
        timed(["git", "read-tree", commit], self._root, env=env)
        entry = f"100644,{blob},perfgate.toml"
        timed(["git", "update-index", "--add", "--cacheinfo", entry], self._root, env=env)
        tree = timed(["git", "write-tree"], self._root, env=env).output.strip()
        return git(self._root, "commit-tree", "-p", parent, "-m", "With the config", tree)

    def close(self):
        self._github.close()


def perfgate_jobs(folder, root, config):
    return contextlib.closing(PerfgateJobs(folder, root, config))


def seconds_to_set_up_asv(python, root, suite, package):
    """A clone, an install of the same asv, and its environment. The project's packages are there already."""
    version = timed([python, "-c", "import asv; print(asv.__version__)"], root).output.strip()
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        git(folder, "clone", "-q", "--depth=2", root.as_uri(), "clone")
        timed([sys.executable, "-m", "venv", "venv"], folder)
        own = f"{folder}/venv/bin/python"
        options = "--quiet", "--no-cache-dir", "--disable-pip-version-check"
        timed([own, "-m", "pip", "install", *options, f"asv=={version}", "virtualenv"], folder)
        Asv(own, Path(folder, "asv"), Path(folder, "clone"), suite, package)
        return time.perf_counter() - started
