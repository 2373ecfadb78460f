"""The store on the remote, as a job uses it. A failure only warns, wherever the verdict can stand."""

from collections.abc import Sequence

from perfgate.errors import PerfgateError
from perfgate.gate.record import store_changes
from perfgate.git import GitError
from perfgate.git.remote import Remote
from perfgate.model.profile import Snapshot
from perfgate.model.report import Report
from perfgate.model.results import Results
from perfgate.store import sharing
from perfgate.store.cache import Cache
from perfgate.store.refs import Change, StoreRef


class SharedStore:
    def __init__(self, remote: Remote, push_permission: str) -> None:
        self._remote = remote
        self._push_permission = push_permission
        self._pulled: set[str] = set()
        self._warnings: list[str] = []

    def pull_cache(self, prefix: str, *, is_needed: bool = False) -> None:
        """A scheduled run needs it: without it, the run would ignore the baselines and then replace them."""
        if prefix in self._pulled:
            return
        self._pulled.add(prefix)
        ref = Cache(self._remote.repo, prefix).ref
        try:
            sharing.pull(self._remote, ref)
        except GitError as error:
            if is_needed:
                raise PerfgateError(
                    f"The baselines in {ref.ref} could not be fetched. Run this again. {error}"
                ) from None
            self._warnings.append(f"The shared profiles could not be fetched, so more may be run. {error}")

    def baseline_commit(self, prefix: str) -> str | None:
        self.pull_cache(prefix, is_needed=True)
        return Cache(self._remote.repo, prefix).ledger().usual_commit

    def push_profiles(self, prefix: str, snapshots: list[Snapshot], trees_in_use: set[str]) -> None:
        if snapshots:
            cache = Cache(self._remote.repo, prefix)
            self._push(cache.ref, cache.saving(snapshots, trees_in_use), "Cache profiles")

    def record(self, prefix: str, report: Report, results: Sequence[Results]) -> None:
        snapshots = [snapshot for part in results for snapshot in part.snapshots]
        self.push_profiles(prefix, snapshots, {tree for part in results for tree in part.trees_in_use})
        for ref, change in store_changes(self._remote.repo, prefix, report, results):
            self._push(ref, change, f"Record {report.head.label}")

    def take_warnings(self) -> list[str]:
        """Those since the last call, so that each goes into one stage's output."""
        taken, self._warnings = self._warnings, []
        return taken

    def _push(self, ref: StoreRef, change: Change, message: str) -> None:
        try:
            sharing.push(self._remote, ref, change, message)
        except PerfgateError as error:
            self._warnings.append(
                f"{ref.ref} could not be pushed, and the verdict stands. Unless the connection failed, "
                f"the job lacks {self._push_permission} or a rule forbids the ref. {error}"
            )
