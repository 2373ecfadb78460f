"""Which files `perfgate init` writes: the config, the workflow, or both."""

from perfgate.ci.github import workflows
from perfgate.common import documents
from perfgate.config import sources
from perfgate.errors import PerfgateError
from perfgate.git import Repository
from perfgate.git.revisions import work_tree
from perfgate.harnesses.detection import ProjectFiles
from perfgate.model.config import Config
from perfgate.onboarding.environment import PythonEnvironment
from perfgate.onboarding.init import propose, to_toml
from perfgate.onboarding.toolchains import toolchain_steps
from perfgate.workspace import interpreter
from perfgate.workspace.layout import layouts


def set_up(
    repo: Repository, workflow: bool | None, action: str | None, force: bool, runner: str | None = None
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
        steps, remarks = _install_steps(repo, config)
        files[workflows.PATH] = workflows.compose(repo, steps, action, runner)
        notes += remarks
        if workflows.PLACEHOLDER in files[workflows.PATH]:
            notes.append(f"In the workflow, replace {workflows.PLACEHOLDER} with perfgate's repository.")
    if not files:
        raise PerfgateError("This project is set up already. Edit its files, or replace them with --force.")
    for name, text in files.items():
        documents.write(repo.root / name, text.encode())
    return list(files), notes


def _install_steps(repo: Repository, config: Config) -> tuple[list[workflows.Step], list[str]]:
    """With notes for the user. The Python environment is that of the project which holds the benchmarks."""
    tree = work_tree(repo).tree
    root, *nested = layouts(repo, tree, config)
    layout = next((each for each in nested if each.is_installable), root)
    project = ProjectFiles(repo, tree, layout.folder)
    environment = PythonEnvironment(project, layout, config, interpreter.find(config, repo.root))
    return toolchain_steps(project, config) + environment.steps(), environment.notes
