"""Git, through its plumbing. Nothing here touches the user's work tree or index."""

from perfgate.git.repository import Entry, GitError, Repository

__all__ = ["Entry", "GitError", "Repository"]
