"""A repository as GitHub would host it: a real remote, pull requests, and jobs with depth-1 clones."""

import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

from perfgate.store.cache import Cache
from perfgate.store.history import HistoryStore
from testbed.fake_github import WRITE_TOKEN
from testbed.projects import COUNTED, Project
from testbed.warm import ACTION, Forked, Quick

SOURCE = Path(__file__).parents[2]
REPOSITORY = {"repository": {"default_branch": "main"}, "sender": {"login": "maintainer"}}


class Hosted:
    def __init__(self, folder, github, files=COUNTED):
        self.folder, self.github = folder, github
        self.dev = Quick(folder / "dev")
        self.remote = folder / "remote.git"
        self.dev.git("init", "-q", "--bare", "-b", "main", "--template=", self.remote)
        (self.remote / "hooks").mkdir()
        with (self.remote / "config").open("a") as config:
            config.write("[uploadpack]\nallowAnySHA1InWant\nallowFilter\n[receive]\nautoGc = false\n")
        self.dev.git("remote", "add", "origin", self.remote.as_uri())
        self._serial = itertools.count()
        self.dev.commit({"README.md": "start"})
        self.first_push = self.push(files)

    def push(self, files, branch="main"):
        """Commit to a branch. Returns the event."""
        is_new = not self.dev.git("branch", "--list", branch)
        self.dev.git("switch", "-q", *(["-c", branch, "main"] if is_new else [branch]))
        before = "0" * 40 if is_new else self.dev.git("rev-parse", "HEAD")
        self.dev.commit(files)
        return self.pushed(branch, before)

    def pushed(self, branch, before, **payload):
        self.dev.git("push", "-qf", "origin", branch)
        after = self.dev.git("rev-parse", branch)
        return Trigger("push", f"refs/heads/{branch}", after, {"before": before, "after": after, **payload})

    def pull_request(self, files, number=1, action=None):
        """Open a pull request, or push to it. Returns the event."""
        pull = self.github.pulls.setdefault(number, {"labels": [], "base": self.dev.git("rev-parse", "main")})
        action = action or ("synchronize" if "head" in pull else "opened")
        pull["head"] = self.push(files, f"pr{number}").sha
        pull["merge"] = self.merge(number, "main", f"refs/pull/{number}/merge")
        return self.pull_event(number, action)

    def merge(self, number, onto, ref):
        self.dev.git("switch", "-q", "--detach", onto)
        self.dev.git("merge", "-q", "--no-ff", "-m", "Merge", f"pr{number}")
        self.dev.git("push", "-qf", "origin", f"HEAD:{ref}")
        return self.dev.git("rev-parse", "HEAD")

    def pull_event(self, number, action, **payload):
        pull = self.github.pulls[number]
        # No labels: only the API has the present ones. The head's repository may be gone.
        details = {"head": {"sha": pull["head"], "repo": None}, "base": {"sha": pull["base"], "ref": "main"}}
        payload |= {
            "action": action,
            "number": number,
            "pull_request": {"number": number, "labels": [], **details},
        }
        return Trigger("pull_request", f"refs/pull/{number}/merge", pull["merge"], payload)

    def label(self, name, number=1):
        self.github.pulls[number]["labels"].append(name)
        return self.pull_event(number, "labeled", label={"name": name})

    def unlabel(self, name, number=1):
        self.github.pulls[number]["labels"].remove(name)
        return self.pull_event(number, "unlabeled", label={"name": name})

    def enqueue(self, number, after="main"):
        base = self.dev.git("rev-parse", after)
        ref = f"refs/heads/gh-readonly-queue/main/pr-{number}-{base}"
        head = self.merge(number, after, ref)
        group = {"head_sha": head, "head_ref": ref, "base_sha": base, "base_ref": "refs/heads/main"}
        return Trigger("merge_group", ref, head, {"merge_group": group})

    def squash(self, number):
        before = self.dev.git("rev-parse", "main")
        self.dev.git("switch", "-q", "main")
        self.dev.git("merge", "-q", "--squash", f"pr{number}")
        self.github.pulls[number]["merged_as"] = self.dev.commit({})
        return self.pushed("main", before)

    def schedule(self):
        return Trigger("schedule", "refs/heads/main", self.dev.git("rev-parse", "main"), {})

    def clone(self, commit):
        """As actions/checkout leaves it: depth 1, detached, and no branches."""
        clone = Project(self.folder / f"job{next(self._serial)}" / "work")
        clone.git("remote", "add", "origin", self.remote.as_uri())
        clone.git("fetch", "-q", "--no-auto-gc", "--depth=1", "origin", commit)
        clone.git("checkout", "-q", "--detach", commit)
        return clone

    def run(self, trigger, mode="check", *, clone=None, env=None, python=None, **inputs):
        """`python` is a command that starts the action, for tests of how it starts."""
        return Job(
            self, trigger, clone or self.clone(trigger.sha), {"mode": mode, **inputs}, env or {}, python
        )

    def stored(self):
        """The remote's ledger and history."""
        self.dev.git("fetch", "-q", "origin", "+refs/perfgate/*:refs/perfgate/*")
        return Cache(self.dev.repo, "refs/perfgate").ledger(), HistoryStore(
            self.dev.repo, "refs/perfgate"
        ).records()

    def stored_history(self):
        return self.dev.git("ls-remote", "origin", "refs/perfgate/history").split()[0]

    def store_refs(self):
        return self.dev.git("ls-remote", "origin", "refs/perfgate/*")


def fresh_runner(folder):
    """Options for `Hosted.run`: the host action as GitHub downloads it, uncompiled and with empty caches."""
    action = folder / "action"
    for name in ("perfgate", "host"):
        shutil.copytree(SOURCE / name, action / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("entrypoint.py", "requirements.txt"):
        shutil.copy(SOURCE / name, action)
    caches = dict.fromkeys(("PIP_CACHE_DIR", "XDG_CACHE_HOME"), str(folder / "cache"))
    return {"python": ["bash", action / "host/start.sh"], "env": caches | {"RUNNER_TEMP": str(folder)}}


class Trigger:
    def __init__(self, name, ref, sha, payload):
        self.name, self.ref, self.sha = name, ref, sha
        self.payload = payload if name == "schedule" else REPOSITORY | payload


class Job:
    def __init__(self, hosted, trigger, clone, inputs, env, python):
        self.clone, self.out, self._temp = clone, clone.root / "perfgate-out", clone.root.parent
        (self._temp / "event.json").write_text(json.dumps(trigger.payload))
        for name in ("output", "summary", "log"):
            (self._temp / name).write_text("")
        inputs = {"token": WRITE_TOKEN, **inputs}
        variables = {
            f"INPUT_{name.upper().replace('_', '-')}": str(value) for name, value in inputs.items()
        } | {
            "GITHUB_EVENT_NAME": trigger.name,
            "GITHUB_EVENT_PATH": str(self._temp / "event.json"),
            "GITHUB_OUTPUT": str(self._temp / "output"),
            "GITHUB_STEP_SUMMARY": str(self._temp / "summary"),
            "GITHUB_WORKSPACE": str(clone.root),
            "GITHUB_API_URL": hosted.github.url + "/",
            "GITHUB_SERVER_URL": hosted.github.url.removesuffix("/api/v3"),
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_RUN_ID": "1",
            "GITHUB_REF": trigger.ref,
            "GITHUB_SHA": trigger.sha,
        }
        env, log = os.environ | variables | env, self._temp / "log"
        if python:
            with log.open("w") as file:
                self.code = subprocess.call(python, cwd=clone.root, env=env, stdout=file, stderr=file)
        else:
            self.code = Forked(ACTION, [], clone.root, env, log).wait()
        self.log, self.summary = log.read_text(), (self._temp / "summary").read_text()
        assert "This is a bug" not in self.log, self.log
        self.outputs = dict(line.split("=", 1) for line in (self._temp / "output").read_text().splitlines())
        self.result = self.code, self.outputs.get("verdict")

    @property
    def report(self):
        return json.loads((self.out / "verdict.json").read_text())["report"]

    @property
    def compared(self):
        return self.report["base"]["commit"], self.report["head"]["commit"]
