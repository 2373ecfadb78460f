"""Posting a fork's verdict from a `workflow_run` job, which has a write token and runs no project code."""

from msgspec import Struct

from perfgate.ci.github.api import Api, ApiError
from perfgate.ci.github.events import Event
from perfgate.ci.github.memory import Memory
from perfgate.ci.github.publishing import Publisher
from perfgate.ci.github.runner import Runner
from perfgate.common import documents
from perfgate.errors import PerfgateError
from perfgate.model.report import Report
from perfgate.report.links import Links

FILE_NAME = "verdict.json"
_LARGEST = 50_000_000


class Verdict(Struct, kw_only=True):
    version: int = 1
    pull: int | None
    commit: str
    """The pull request's own head, or else the commit under test."""
    report: Report
    memory: Memory | None = None
    page: str = ""
    """The address of the uploaded page."""


def post(runner: Runner, event: Event, api: Api, publisher: Publisher) -> str:
    """The file comes from untrusted code, so it is read as typed data. Returns what was done."""
    if event.name != "workflow_run":
        raise PerfgateError("`mode: comment` belongs in a workflow that is triggered by workflow_run.")
    path = runner.folder / FILE_NAME
    if event.get("workflow_run", "event") not in ("pull_request", None) or not path.exists():
        return "There is no pull request's verdict to post."
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST:
        raise PerfgateError(f"{path} is not a plain file of under 50 MB, so it was not read.")
    verdict, commit = documents.read(path, Verdict), event.get("workflow_run", "head_sha")
    if verdict.commit != commit:
        raise PerfgateError(
            f"{path} is about another commit than the run that uploaded it. Nothing was posted."
        )
    try:
        # The event lists no pull requests for a fork, and the file's word is not enough.
        if verdict.pull is None or verdict.pull not in api.open_pulls_at(commit):
            return "The verdict's pull request is not open at that commit. Nothing was posted."
    except ApiError as error:
        raise PerfgateError(
            f"The open pull requests could not be listed ({error}). Run this job again."
        ) from None
    links = Links(f"{runner.server}/{runner.repository}/pull/{verdict.pull}/files")
    page = verdict.page if runner.is_artifact(verdict.page, str(event.get("workflow_run", "id"))) else ""
    publisher.comment(verdict.pull, verdict.report, verdict.memory, links, page)
    publisher.status(commit, verdict.report)
    return f"The verdict belongs to pull request {verdict.pull}."
