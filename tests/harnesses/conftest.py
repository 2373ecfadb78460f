import contextlib

import pytest

from perfgate.config.sources import from_revision
from perfgate.git.revisions import resolve
from perfgate.harnesses.session import SessionOptions, SuiteSource
from perfgate.workspace import interpreter
from perfgate.workspace.side import Side
from perfgate.workspace.suite_instance import SuiteInstance
from perfgate.workspace.workspace import open_workspace


@pytest.fixture
def trial_of():
    def trial(project, name):
        repo = project.repo
        head, suite = resolve(repo, "HEAD"), name.partition("/")[0]
        config = from_revision(repo, head)
        with open_workspace() as workspace:
            side = Side("head", repo, head, config, interpreter.find(config, repo.root), workspace)
            source = SuiteSource(SuiteInstance(side, suite, config.benchmarks[suite]))
            with (
                contextlib.closing(source.open(SessionOptions([], 1))) as session,
                session.process(name, 60, 1) as process,
            ):
                return process.trial()

    return trial
