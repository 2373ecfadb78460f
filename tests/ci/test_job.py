"""The job's flow, driven by a provider that is neither GitHub nor a laptop."""

from contextlib import nullcontext

import pytest
from testbed.projects import Project, costing

from perfgate.ci.job import Job
from perfgate.ci.provider import AcceptanceUnknown, Provider
from perfgate.common import documents
from perfgate.common.progress import Progress
from perfgate.config.sources import load_setup
from perfgate.errors import PerfgateError
from perfgate.gate.acceptance import acceptance_of
from perfgate.git import revisions
from perfgate.git.remote import Remote
from perfgate.model.plan import Plan
from perfgate.store.history import HistoryStore

QUIET = nullcontext(Progress())


class Buildbot(Provider):
    """Checks the last commit of a fresh clone. A line in its message accepts a slowdown."""

    repo = remote = is_trusted = None
    scope = "affected"

    def __init__(self, origin, folder, *, is_trusted=True, run_id="build 1"):
        origin.git("clone", "-q", origin.root, folder)
        self.clone = Project(folder)
        self.repo = self.clone.repo
        self.remote, self.is_trusted, self.run_id = Remote(self.repo), is_trusted, run_id
        self.published = []

    def head(self):
        return revisions.resolve(self.repo, "HEAD")

    def revisions(self, baseline):
        return revisions.resolve(self.repo, "HEAD~1"), self.head()

    def setup(self, base, head):
        return load_setup(self.repo, base, head)

    def acceptances(self, plan, measured):
        is_accepted = "Accept-Slowdown" in self.clone.git("log", "-1", "--format=%B")
        return [acceptance_of(measured, None, "the author")] if is_accepted else []

    def how_to_accept(self, plan, has_acceptance):
        return "Add Accept-Slowdown to the message."

    def publish(self, conclusion):
        self.published.append(conclusion)


@pytest.fixture
def slowed(counted):
    counted.commit(costing(20))
    return counted


def recorded(project):
    return [each.report.verdict for each in HistoryStore(project.repo, "refs/perfgate").records()]


def test_a_trusted_check_is_published_and_recorded_on_the_remote(slowed, tmp_path):
    provider = Buildbot(slowed, tmp_path / "job")
    report = Job(provider).check(QUIET)
    assert (report.exit_code, report.advice) == (1, "Add Accept-Slowdown to the message.")
    assert [each.report for each in provider.published] == [report]
    assert recorded(slowed) == ["fail"]

    slowed.commit({"lib.py": costing(20)["lib.py"].replace("return 1\n", "return 2\n")})
    later = Job(Buildbot(slowed, tmp_path / "later")).plan().plan
    assert [(each.name, each.run) for each in later.benchmarks] == [("s/b.track_cost", False)]


def test_an_untrusted_check_writes_no_store(slowed, tmp_path):
    provider = Buildbot(slowed, tmp_path / "job", is_trusted=False)
    assert Job(provider).check(QUIET).verdict == "fail"
    assert [each.git("for-each-ref", "refs/perfgate") for each in (slowed, provider.clone)] == ["", ""]


def test_an_accepted_slowdown_passes(counted, tmp_path):
    counted.commit(costing(20), "Do more\n\nAccept-Slowdown")
    provider = Buildbot(counted, tmp_path / "job")
    report = Job(provider).check(QUIET)
    assert (provider.published[0].measured.verdict, report.verdict) == ("fail", "pass")
    assert [each.by for each in report.acceptances] == ["the author"]
    assert recorded(counted) == ["pass"]


def test_acceptances_that_cannot_be_read_warn_and_accept_nothing(slowed, tmp_path):
    class Offline(Buildbot):
        def acceptances(self, plan, measured):
            raise AcceptanceUnknown("The review server is down.")

    report = Job(Offline(slowed, tmp_path / "job")).check(QUIET)
    assert report.verdict == "fail"
    assert "The review server is down." in report.warnings


def test_each_stage_may_run_in_a_clone_of_its_own(slowed, tmp_path):
    planning, running, reporting = (Job(Buildbot(slowed, tmp_path / name)) for name in "abc")
    plan = documents.decode(documents.encode(planning.plan().plan), Plan, "the plan")
    running.verify(plan)
    results = running.run(running.resume(plan), Progress())
    assert recorded(slowed) == []
    assert reporting.conclude(plan, [results]).verdict == "fail"
    assert recorded(slowed) == ["fail"]
    with pytest.raises(PerfgateError, match="made for another run"):
        Job(Buildbot(slowed, tmp_path / "d", run_id="build 2")).verify(plan)
