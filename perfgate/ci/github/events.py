"""What an event asks for: which two commits, and whether the run is trusted."""

import contextlib
import re
from typing import Any

from perfgate.ci.github.runner import Runner
from perfgate.common.text import dig
from perfgate.errors import PerfgateError
from perfgate.git import GitError
from perfgate.git.remote import Remote, parents
from perfgate.git.revisions import resolve

PRIVILEGED = ("pull_request_target", "workflow_run", "issue_comment")
_FULL_RUNS = ("schedule", "workflow_dispatch")
_SUPPORTED = ("pull_request", "merge_group", "push", *_FULL_RUNS)
_QUEUE_ENTRY = re.compile(r"gh-readonly-queue/.*/pr-(\d+)-\w+$")


class Event:
    def __init__(self, runner: Runner) -> None:
        self.name = runner.event_name
        self.payload = runner.event()
        self._runner = runner

    def get(self, *keys: str) -> Any:
        return dig(self.payload, *keys)

    def refuse_if_unsafe(self) -> None:
        if self.name in PRIVILEGED:
            raise PerfgateError(
                f"perfgate does not run under {self.name}, where a pull request's code would get a write "
                "token and secrets. Use pull_request, and post a fork's verdict with `mode: comment`."
            )
        if self.name not in _SUPPORTED:
            raise PerfgateError(
                f"The event '{self.name}' is not supported. Use one of: {', '.join(_SUPPORTED)}."
            )

    @property
    def pull(self) -> int | None:
        number = self.get("pull_request", "number") or self.get("number")
        return int(number) if self.name == "pull_request" and number else None

    @property
    def is_full_run(self) -> bool:
        return self.name in _FULL_RUNS

    @property
    def is_deletion(self) -> bool:
        return self.name == "push" and not str(self.get("after") or "1").strip("0")

    @property
    def status_commit(self) -> str:
        """A status on a pull request's merge commit would displace those on its head."""
        return str(self.get("pull_request", "head", "sha") or self._runner.env.get("GITHUB_SHA", ""))

    def default_branch(self, remote: Remote) -> str | None:
        return self.get("repository", "default_branch") or remote.default_branch()

    def is_trusted(self, remote: Remote) -> bool:
        """Only these runs write what others are judged by."""
        if self.name not in ("push", *_FULL_RUNS):
            return False
        ref = self._runner.env.get("GITHUB_REF") or self.get("ref")
        return self.name == "schedule" or ref == f"refs/heads/{self.default_branch(remote)}"

    def head(self, remote: Remote) -> str:
        """The commit under test. For a pull request, what the workflow checked out."""
        named = self.get("merge_group", "head_sha") or self._runner.env.get("GITHUB_SHA")
        commit = remote.repo.lookup("HEAD") if self.pull or not named else named
        if not commit or not remote.bring([commit]):
            raise PerfgateError(f"The commit {commit} is not in the clone. Run actions/checkout first.")
        return resolve(remote.repo, commit).commit

    def commits(self, remote: Remote, baseline: str | None) -> tuple[str, str]:
        """Base and head. `baseline` is the commit that a full run is compared with, if one is stored."""
        head = self.head(remote)
        if self.pull:
            return self._of_pull_request(remote, head)
        if self.name == "merge_group":
            # base_sha is the entry ahead in the queue, and that one need not have been checked.
            target = _tip(remote, self.get("merge_group", "base_ref")) or self.get("merge_group", "base_sha")
            return _merge_base(remote, target, head), head
        before = self.get("before") if self.name == "push" else baseline
        if before and before.strip("0") and _is_there(remote, before):
            base = remote.merge_base(before, head) if self.get("forced") else before
            # After a rebase, the old tip's ancestor would bring in other people's commits.
            if base and (self.is_trusted(remote) or not self.get("forced")):
                return base, head
        if not self.is_trusted(remote):
            target = _tip(remote, f"refs/heads/{self.default_branch(remote)}")
            if base := target and remote.merge_base(target, head):
                return base, head
        return _first_parent(remote, head) or head, head

    def _of_pull_request(self, remote: Remote, checked_out: str) -> tuple[str, str]:
        """The payload's base.sha may be stale, and would blame other people's commits on this one."""
        author_head = self.get("pull_request", "head", "sha")
        merged = parents(remote.repo, checked_out)
        if merged[1:] == [author_head]:
            return str(_first_parent(remote, checked_out)), checked_out
        target = _tip(remote, f"refs/heads/{self.get('pull_request', 'base', 'ref')}")
        return _merge_base(
            remote, target or self.get("pull_request", "base", "sha"), author_head
        ), author_head

    def queued_pulls(self, remote: Remote, base: str, head: str) -> list[int]:
        """The pull requests in a merge group: the last entry, and those ahead of it."""
        refs = [self.get("merge_group", "head_ref") or ""]
        with contextlib.suppress(GitError):
            inside = remote.repo.text("rev-list", head, f"^{base}", "--").split()
            refs += [
                ref
                for ref, commit in remote.refs("refs/heads/gh-readonly-queue/*").items()
                if commit in inside
            ]
        return sorted({int(match[1]) for match in map(_QUEUE_ENTRY.search, refs) if match})


def _fix(remote: Remote) -> str:
    return f"Give the job `contents: read`, or check out with `fetch-depth: 0`. {remote.last_error}".strip()


def _is_there(remote: Remote, commit: str) -> bool:
    """Only the remote can say that a commit is gone. A failed fetch must not make a nearer one the base."""
    if remote.bring([commit]):
        return True
    if re.search("not our ref|unadvertised object|couldn't find remote ref", remote.last_error):
        return False
    raise PerfgateError(f"The base {commit} could not be fetched. {_fix(remote)}")


def _first_parent(remote: Remote, commit: str) -> str | None:
    first = parents(remote.repo, commit)[:1]
    if not remote.bring(first):
        raise PerfgateError(f"The base {first[0]} could not be fetched. {_fix(remote)}")
    return next(iter(first), None)


def _tip(remote: Remote, ref: str) -> str | None:
    try:
        return remote.tip(ref) if ref else None
    except GitError as error:
        raise PerfgateError(f"{ref} could not be fetched. {error} {_fix(remote)}") from None


def _merge_base(remote: Remote, target: str, head: str) -> str:
    base = remote.merge_base(target, head) if target and head else None
    if base is None:
        raise PerfgateError(f"No common ancestor of {target} and {head} could be fetched. {_fix(remote)}")
    return base
