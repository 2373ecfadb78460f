"""Planning without the cost of starting perfgate, on projects that are prepared once."""

import json
import shutil
import subprocess

import pytest
from testbed.projects import Answer, Project

from perfgate.common import documents
from perfgate.config.sources import load_setup
from perfgate.gate.plan import make_plan
from perfgate.git import revisions
from perfgate.model.plan import Plan
from perfgate.selection.selector import Selector


def prepared(*steps):
    """A fixture: a copy of a project after these steps, each files to commit or perfgate's arguments."""
    made = []

    @pytest.fixture
    def copy(tmp_path, tmp_path_factory):
        if not made:
            project = Project(tmp_path_factory.mktemp("prepared"))
            for step in steps:
                assert project.commit(step) if isinstance(step, dict) else project.run(*step).returncode == 0
            made.append(project.root)
        return Project(shutil.copytree(made[0], tmp_path / "my copy"))

    return copy


def planned(project):
    """The last commit against its parent."""
    repo = project.repo
    base, head = revisions.resolve(repo, "HEAD~1"), revisions.resolve(repo, "HEAD")
    plan = make_plan(Selector(repo, Plan(base=base, head=head, setup=load_setup(repo, base, head))), None)
    return Answer(json.loads(documents.encode(plan)), subprocess.CompletedProcess([], 0))
