"""Checkouts that leave no trace in the user's repository."""

import shutil
from pathlib import Path

from perfgate.git.repository import SUBMODULE, GitError, Repository

_CLONE_TIMEOUT = 600


def check_out(repo: Repository, commit: str, tree: str, target: Path) -> list[str]:
    """Write a tree and its submodules to `target`, and return warnings.

    The checkout is a repository of its own that borrows the objects, so `git describe` works in it.
    """
    target.mkdir(parents=True, exist_ok=True)
    copy = Repository(target, repo.env)
    object_format = "sha256" if len(commit) == 64 else "sha1"
    copy.run("init", "--quiet", "--template=", f"--object-format={object_format}", env=_PLAIN_REFS)
    private = target / ".git"
    (private / "objects/info/alternates").write_text(f"{repo.common_dir / 'objects'}\n")
    (private / "HEAD").write_text(f"{commit}\n")
    (private / "packed-refs").write_bytes(
        repo.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    )
    if repo.is_shallow:
        shutil.copy(repo.common_dir / "shallow", private)
    # Run through the user's repository, whose config holds LFS filters and partial-clone remotes.
    settings = ("core.sparseCheckout", "core.splitIndex", "core.fsmonitor", "submodule.recurse")
    repo.run(
        *(f for name in settings for f in ("-c", f"{name}=false")),
        *("read-tree", "--reset", "-u", tree),
        env={"GIT_INDEX_FILE": str(private / "index"), "GIT_WORK_TREE": str(target)},
    )
    warnings = []
    for path, entry in repo.files(tree).items():
        if entry.mode == SUBMODULE:
            warnings += _check_out_submodule(repo, copy, path, entry.id)
    return warnings


_PLAIN_REFS = {"GIT_DEFAULT_REF_FORMAT": "files"}


def _check_out_submodule(repo: Repository, copy: Repository, path: str, commit: str) -> list[str]:
    if (repo.root / path / ".git").exists():
        source = Repository(repo.root / path, repo.env)
        if tree := source.lookup(f"{commit}^{{tree}}"):
            warnings = check_out(source, commit, tree, copy.root / path)
            if source.ask("status", "--porcelain", "--untracked-files=no"):
                warnings.append(f"Uncommitted changes in the submodule {path} are not measured: commit them.")
            return warnings
    try:
        # Relative submodule URLs are resolved against the origin.
        copy.run("config", "remote.origin.url", repo.ask("remote", "get-url", "origin") or str(repo.root))
        copy.run("submodule", "update", "--init", "--recursive", "--", path, timeout=_CLONE_TIMEOUT)
    except GitError as error:
        return [
            f"The submodule {path} is missing at {commit[:10]} ({str(error).splitlines()[-1]}). "
            "Run `git submodule update --init --recursive`."
        ]
    return []
