"""A laptop as a provider: the command line names the revisions, and only this clone is written to."""

from collections.abc import Callable, Sequence
from pathlib import Path

from perfgate.ci.provider import Conclusion, Provider, Scope
from perfgate.config.sources import load_setup
from perfgate.git import Repository, revisions
from perfgate.git.hosting import origin_address
from perfgate.model.config import Setup
from perfgate.model.plan import Plan, Revision
from perfgate.model.report import Acceptance, Report
from perfgate.report.links import NO_LINKS, Links, comparison


class Local(Provider):
    plans_where_it_runs = True

    def __init__(
        self,
        repo: Repository,
        *,
        base: str | None = None,
        head: str | None = None,
        config: Path | None = None,
        full: bool = False,
        scheduled: bool = False,
        keywords: Sequence[str] = (),
        accept: bool = False,
        show: Callable[[Report, Links], object] | None = None,
    ) -> None:
        """By default head is the work tree, and base its merge base with the default branch."""
        self._repo = repo
        self._base = base
        self._head = head
        self._config = config
        self._full = full
        self._scheduled = scheduled
        self.keywords = keywords
        self._accept = accept
        self._show = show

    @property
    def repo(self) -> Repository:
        return self._repo

    @property
    def remote(self) -> None:
        return None

    @property
    def is_trusted(self) -> bool:
        return True

    def is_on_default_branch(self, head: Revision) -> bool:
        return not head.uncommitted and revisions.is_tip_of_default_branch(self._repo, head.commit)

    @property
    def scope(self) -> Scope:
        if self._scheduled:
            return "scheduled"
        return "all" if self._full else "affected"

    def head(self) -> Revision:
        if self._head is None:
            return revisions.work_tree(self._repo)
        return revisions.resolve(self._repo, self._head)

    def revisions(self, baseline: str | None) -> tuple[Revision, Revision]:
        head = self.head()
        if self._base is None:
            return revisions.default_base(self._repo, head), head
        return revisions.resolve(self._repo, self._base), head

    def setup(self, base: Revision, head: Revision) -> Setup:
        return load_setup(self._repo, base, head, self._config)

    def acceptances(self, plan: Plan, measured: Report) -> list[Acceptance]:
        from perfgate.gate.acceptance import acceptance_of

        return [acceptance_of(measured, None, None)] if self._accept else []

    def publish(self, conclusion: Conclusion) -> None:
        if self._show:
            self._show(conclusion.report, links_of(self._repo, conclusion.report))


def links_of(repo: Repository, report: Report) -> Links:
    """Only to a diff that the origin can show: one of commits that have been pushed."""
    if report.head.uncommitted or not any(row.suspects for row in report.benchmarks):
        return NO_LINKS
    is_pushed = repo.ask(
        "for-each-ref", "--count=1", f"--contains={report.head.commit}", "refs/remotes/origin"
    )
    site = origin_address(repo) if is_pushed else ""
    return comparison(site, report.base.commit, report.head.commit) if site else NO_LINKS
