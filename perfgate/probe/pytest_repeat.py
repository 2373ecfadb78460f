"""Makes an ordinary test something that can be called again and again."""

from __future__ import annotations

import logging
from typing import Any

import pytest

from .target import Target

MARKER = "energy"


def as_target(item: Any, *, has_run: bool = False) -> Target:
    """The body of a test that has been set up. Its set-up is a fresh set of the test's own fixtures."""
    run = item.runtest

    def call() -> None:
        nonlocal has_run
        has_run = True
        try:
            run()
            # unittest notes a failure instead of raising it.
            if getattr(item, "_excinfo", None):
                raise item._excinfo.pop().value
        except pytest.xfail.Exception:
            raise
        except pytest.fail.Exception as failure:
            # That is no Exception, and the timer must see a second call fail.
            raise AssertionError(str(failure)) from failure

    def renew() -> None:
        nonlocal has_run
        if has_run:
            _renew_fixtures(item)
        has_run = False

    return Target(call, setup=renew)


def _renew_fixtures(item: Any) -> None:
    """pytest has no public way to do this within a test. Wider scopes stay as they are."""
    state, stash = item.session._setupstate, item.stash._storage
    # tmp_path takes the test's outcome out of the stash as it is torn down, and expects it there again.
    kept = dict(stash)
    state.teardown_exact(item.parent)
    stash.update(kept)
    if hasattr(item, "_initrequest"):
        item._initrequest()
    if vars(item).pop("_instance", None) is not None:
        item._obj = None  # As pytest does, give each run of a method an instance of its own.
    state.setup(item)
    for handler in logging.getLogger().handlers:
        if type(handler).__name__ == "LogCaptureHandler":
            getattr(handler, "clear", handler.flush)()
