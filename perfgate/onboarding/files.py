"""Which files `perfgate init` writes: the config, the workflow, or both."""

from perfgate.ci.github import workflows
from perfgate.common import documents
from perfgate.config import sources
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.onboarding.init import propose, to_toml


def set_up(
    repo: Repository, workflow: bool | None, action: str | None, force: bool
) -> tuple[list[str], list[str]]:
    """Returns the paths written, and notes for the user. By default, a workflow comes with a new config."""
    files, notes = {}, []
    config = None if force and not workflow else sources.from_work_tree(repo)
    if config is None:
        config = propose(repo)
        files["perfgate.toml"] = to_toml(config)
        notes.append(files["perfgate.toml"])
    wants_workflow = bool(files) if workflow is None else workflow
    if wants_workflow and (force or not (repo.root / workflows.PATH).exists()):
        files[workflows.PATH] = workflows.compose(repo, config, action)
        if workflows.PLACEHOLDER in files[workflows.PATH]:
            notes.append(f"In the workflow, replace {workflows.PLACEHOLDER} with perfgate's repository.")
    if not files:
        raise PerfgateError("This project is set up already. Edit its files, or replace them with --force.")
    for name, text in files.items():
        documents.write(repo.root / name, text.encode())
    return list(files), notes
