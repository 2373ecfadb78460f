"""The store over the network."""

import random
import time

from perfgate.git import GitError
from perfgate.git.remote import Remote
from perfgate.store.refs import Change, StoreRef

_ATTEMPTS = 60
_REFUSALS = 3


def pull(remote: Remote, ref: StoreRef) -> None:
    """Bring the local ref up to what the remote has, if it has one."""
    if commit := remote.tip(ref.ref):
        ref.adopt(commit)


def push(remote: Remote, ref: StoreRef, change: Change, message: str) -> None:
    """Apply a change to the remote's ref. After losing a race, apply it again to the winner's commit."""
    refusals, failure = 0, GitError("it kept changing")
    old = remote.tip(ref.ref)
    for attempt in range(_ATTEMPTS):
        new = ref.commit_on(old, change, message)
        if not new:
            return
        try:
            remote.push(new, ref.ref, old)
        except GitError as error:
            failure = error
        else:
            ref.adopt(new)
            return
        time.sleep(random.uniform(0.05, min(0.3 * (attempt + 1), 2)))
        old, before = remote.tip(ref.ref), old
        if old == new:  # The connection was cut after the remote had taken it.
            ref.adopt(new)
            return
        # If the ref has not moved, this was no race.
        refusals = refusals + 1 if old == before else 0
        if refusals == _REFUSALS:
            break
    raise failure
