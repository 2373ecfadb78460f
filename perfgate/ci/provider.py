"""What a job needs from the place where it runs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal, NamedTuple

from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.git.remote import Remote
from perfgate.model.config import Setup
from perfgate.model.plan import Plan, Revision
from perfgate.model.report import Acceptance, Report

Scope = Literal["affected", "all", "scheduled"]
"""Which benchmarks to measure. A scheduled run measures all, audits the skips and judges drift."""


class AcceptanceUnknown(PerfgateError):
    """What was accepted could not be read. The job warns, and accepts nothing."""


class Conclusion(NamedTuple):
    plan: Plan
    measured: Report
    """The verdict before any acceptance."""
    acceptances: list[Acceptance]
    report: Report


class Provider(ABC):
    """A CI system, or a laptop. It reports facts; `Job` decides what follows from them."""

    run_id = ""
    """If set, a plan from another run is refused."""
    plans_where_it_runs = False
    """`plan` sees the interpreter that `run` will use."""
    keywords: Sequence[str] = ()
    """Those of `-k`."""
    push_permission = "permission to push"
    """What a job needs in order to write to the shared store, as a warning names it."""

    @property
    @abstractmethod
    def repo(self) -> Repository: ...

    @property
    @abstractmethod
    def remote(self) -> Remote | None:
        """Where the shared store and missing commits are. None keeps the job off the network."""

    @property
    @abstractmethod
    def is_trusted(self) -> bool:
        """Whether this run may write the profiles, baselines and history that later runs are judged by."""

    @property
    @abstractmethod
    def scope(self) -> Scope: ...

    def is_on_default_branch(self, head: Revision) -> bool:
        """Whether head has landed, so that its run should catch up on what landed unmeasured before it."""
        return self.is_trusted

    @property
    def compares_with_baseline(self) -> bool:
        """Whether `revisions` wants the stored baseline commit."""
        return False

    @abstractmethod
    def head(self) -> Revision:
        """The revision under test."""

    @abstractmethod
    def revisions(self, baseline: str | None) -> tuple[Revision, Revision]:
        """Base and head."""

    @abstractmethod
    def setup(self, base: Revision, head: Revision) -> Setup:
        """The config of each side, and the policy that judges them."""

    @abstractmethod
    def acceptances(self, plan: Plan, measured: Report) -> list[Acceptance]:
        """The slowdowns that someone accepted on purpose. May raise AcceptanceUnknown."""

    @abstractmethod
    def publish(self, conclusion: Conclusion) -> None:
        """Show the verdict."""

    def earlier_report(self, plan: Plan) -> Report | None:
        """An earlier run's report on the same trees and config, if it may stand in for measuring."""
        return None

    def how_to_accept(self, plan: Plan, has_acceptance: bool) -> str | None:
        """Advice for a verdict with a regression."""
        return None
