"""Git, through its plumbing. Nothing here touches the user's work tree or index."""

from perfgate.git.objects import Entry
from perfgate.git.process import GitError
from perfgate.git.repository import Repository

__all__ = ["Entry", "GitError", "Repository"]
