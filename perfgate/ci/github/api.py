"""GitHub's REST API through PyGithub, with retries that are bounded and never post twice.

Most steps outside a pull request never call it, so PyGithub is imported by the first call.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from github import GithubException
    from github.IssueComment import IssueComment
    from github.NamedUser import NamedUser
    from github.Organization import Organization
    from github.Repository import Repository

_ATTEMPTS = 4
_WAIT_BUDGET = 30.0
"""Seconds that one step may spend waiting for GitHub. The verdict does not depend on the API."""
_TIMEOUT = 15
_ISSUES_SEARCHED = 300
Result = TypeVar("Result")


class ApiError(Exception):
    def __init__(self, message: str, *, is_forbidden: bool = False) -> None:
        super().__init__(message)
        self.is_forbidden = is_forbidden


class Pull(NamedTuple):
    number: int
    head: str
    labels: list[str]


class Api:
    def __init__(self, url: str, token: str, repository: str, author: str = "") -> None:
        self._author = author
        self._wait_left = _WAIT_BUDGET
        self._url, self._token, self._name = url, token, repository

    @cached_property
    def _repo(self) -> Repository:
        from github import Auth, Github

        # PyGithub's own retries would repeat a POST, and sleep for up to an hour.
        client = Github(
            auth=Auth.Token(self._token) if self._token else None,
            base_url=self._url.rstrip("/"),
            timeout=_TIMEOUT,
            per_page=100,
            retry=None,
            seconds_between_requests=None,
            lazy=True,
        )
        return client.get_repo(self._name)

    def pull(self, number: int) -> Pull:
        """As it is now. A re-run's payload shows it as it was."""

        def read() -> Pull:
            pull = self._repo.get_pull(number)
            return Pull(number, pull.head.sha, [label.name for label in pull.labels])

        return self._retrying(read)

    def open_pulls_at(self, commit: str) -> list[int]:
        pulls = self._repo.get_pulls
        return self._retrying(
            lambda: [each.number for each in pulls(state="open") if each.head.sha == commit]
        )

    def merged_pulls(self, commit: str) -> list[int]:
        pulls = self._repo.get_commit(commit).get_pulls
        return self._retrying(lambda: [each.number for each in pulls() if each.merged_at])

    def read_comment(self, number: int, marker: str) -> str | None:
        return self._retrying(lambda: next((each.body for each in self._own_comments(number, marker)), None))

    def write_comment(self, number: int, marker: str, compose: Callable[[str | None], str | None]) -> None:
        """Set the one comment to `compose(its present text)`. None leaves things as they are."""

        def write() -> None:
            # Each attempt looks first: a POST that seemed to fail may have gone through.
            own = self._own_comments(number, marker)
            first = own[0] if own else None
            body = compose(first.body if first else None)
            if body is not None and first is None:
                self._repo.get_issue(number).create_comment(body)
            elif body is not None and first is not None and body != first.body:
                first.edit(body)
            for extra in own[1:]:
                extra.delete()

        self._retrying(write)

    def file_issue(self, marker: str, title: str, body: str) -> int:
        """The number of the one issue with this marker, open or closed. It is created if there is none."""

        def file() -> int:
            # Each attempt looks first, among the newest: the store remembers older ones.
            for issue in islice(self._repo.get_issues(state="all"), _ISSUES_SEARCHED):
                if (issue.body or "").startswith(marker) and self._is_own(issue.user):
                    return issue.number
            return self._repo.create_issue(title, f"{marker}\n{body}").number

        return self._retrying(file)

    def set_status(self, commit: str, context: str, state: str, description: str, url: str) -> None:
        create = self._repo.get_commit(commit).create_status
        self._retrying(lambda: create(state, target_url=url, description=description[:140], context=context))

    def _own_comments(self, number: int, marker: str) -> list[IssueComment]:
        return [
            comment
            for comment in self._repo.get_issue(number).get_comments()
            if (comment.body or "").startswith(marker) and self._is_own(comment.user)
        ]

    def _is_own(self, user: NamedUser | Organization | None) -> bool:
        """Anyone can post a marker, so the author counts too."""
        return bool(user and (user.login == self._author if self._author else user.type == "Bot"))

    def _retrying(self, call: Callable[[], Result]) -> Result:
        import requests
        from github import GithubException

        attempt = 0
        while True:
            attempt, started = attempt + 1, time.monotonic()
            try:
                return call()
            except GithubException as error:
                message = error.data.get("message") if isinstance(error.data, dict) else None
                said, wait = f"HTTP {error.status} {message or ''}".strip(), _wait_after(error, attempt)
                if wait is None:
                    raise ApiError(said, is_forbidden=error.status == 403) from None
            except (requests.RequestException, ValueError) as error:
                said, wait = type(error).__name__, 0.5 * 2**attempt
            self._wait_left -= time.monotonic() - started
            if attempt == _ATTEMPTS or wait > self._wait_left:
                raise ApiError(said)
            self._wait_left -= wait
            time.sleep(wait)


def _wait_after(error: GithubException, attempt: int) -> float | None:
    """How long GitHub asks to wait, or None if trying again is pointless."""
    headers = {name.lower(): str(value) for name, value in (error.headers or {}).items()}
    if error.status not in (403, 429) and error.status < 500:
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    if error.status >= 500:
        return 0.5 * 2.0**attempt
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    return 60.0 if error.status == 429 or "rate limit" in str(error.data).lower() else None
