"""Which two revisions a check compares."""

import os
import re
import shutil
import tempfile

from perfgate.errors import PerfgateError
from perfgate.git.objects import SUBMODULE, Entry
from perfgate.git.repository import Commit, Repository
from perfgate.model.plan import Revision

_USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")


def resolve(repo: Repository, name: str) -> Revision:
    return Revision(*_commit(repo, name)[:2])


def _commit(repo: Repository, name: str) -> Commit:
    if commit := repo.commit_at(name):
        return commit
    if not repo.lookup("HEAD") and not repo.text("rev-list", "--all", "-1"):
        raise PerfgateError("This repository has no commits yet. Commit your project first.")
    fix = "Check its spelling, or fetch it."
    if repo.is_shallow:
        fix = "This clone is shallow: `git fetch --unshallow` brings the rest."
    raise PerfgateError(f"Unknown revision '{name}'. {fix}")


def work_tree(repo: Repository) -> Revision:
    """HEAD with the uncommitted changes, new files included."""
    head = resolve(repo, "HEAD")
    index = repo.git_dir / "index"
    with tempfile.TemporaryDirectory(prefix="perfgate-index-") as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        if index.exists():
            # git needs the index's own time stamp to notice an edit made in the same second.
            shutil.copy2(index, env["GIT_INDEX_FILE"])
        else:
            repo.run("read-tree", head.tree, env=env)
        repo.run("add", "--update", env=env)
        if new := _new_files(repo):
            repo.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=b"".join(new), env=env)
        # A partial clone with a sparse checkout lacks the blobs outside it.
        tree = repo.text("write-tree", "--missing-ok", env=env)
    tree = _with_submodules(repo, tree)
    if tree == head.tree:
        return head
    # A fixed date gives the same edits the same id.
    date = _commit(repo, head.commit).time
    return Revision(repo.commit(tree, "Uncommitted changes", head.commit, date), tree, uncommitted=True)


def _with_submodules(repo: Repository, tree: str) -> str:
    """Each as it is in the work tree, with its own uncommitted changes."""
    if not (repo.root / ".gitmodules").exists():
        return tree
    edits = {}
    for path, entry in repo.files(tree).items():
        source = repo.submodule(path) if entry.mode == SUBMODULE else None
        if source and (commit := work_tree(source).commit) != entry.id:
            edits[path] = Entry(SUBMODULE, commit)
    return repo.edit_tree(tree, edits) if edits else tree


def _new_files(repo: Repository) -> list[bytes]:
    # TMPDIR may lie in the work tree.
    own = ("--exclude=perfgate-index-*/", "--exclude=perfgate-run-*/")
    paths = repo.run("ls-files", "-z", "--others", "--exclude-standard", *own).split(b"\0")[:-1]
    environments = tuple(os.path.dirname(path) + b"/" for path in paths if path.endswith(b"/pyvenv.cfg"))
    return [
        path + b"\0"
        for path in paths
        if not (path.startswith(environments) or path.endswith((b"/", b".pyc")))
    ]


def default_base(repo: Repository, head: Revision) -> Revision:
    """The merge base with the default branch, local or remote, whichever is nearer."""
    branches = _default_branches(repo)
    if not branches:
        raise PerfgateError("Cannot tell which branch is the default one. Name the base: --base REVISION.")
    commit = repo.ask("merge-base", head.commit, *branches)
    if not commit:
        hint = "Run `git fetch --unshallow`, or name" if repo.is_shallow else "Name"
        raise PerfgateError(f"Head shares no history with {branches[0]}. {hint} the base: --base REVISION.")
    return resolve(repo, commit)


def default_branch(repo: Repository) -> str | None:
    refs = _default_branches(repo)
    return re.sub(r"^refs/(heads|remotes/\w+)/", "", refs[0]) if refs else None


def is_tip_of_default_branch(repo: Repository, commit: str) -> bool:
    return any(repo.lookup(ref) == commit for ref in _default_branches(repo))


def _default_branches(repo: Repository) -> list[str]:
    refs = repo.text("for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes")
    targets = dict(line.partition(" ")[::2] for line in refs.splitlines())
    declared = targets.get("refs/remotes/origin/HEAD", "").removeprefix("refs/remotes/origin/")
    local = [ref.removeprefix("refs/heads/") for ref in targets if ref.startswith("refs/heads/")]
    for name in (declared, *_USUAL_DEFAULT_BRANCHES, *(local if len(local) == 1 else ())):
        remote = [
            ref for place in ("upstream", "origin") if (ref := f"refs/remotes/{place}/{name}") in targets
        ]
        # On the default branch itself, commits not yet pushed are the change.
        if remote and repo.ask("symbolic-ref", "--quiet", "HEAD") == f"refs/heads/{name}":
            return remote
        if name in local:
            return [*remote, f"refs/heads/{name}"]
        if remote:
            return remote
    return []
