"""The workflows and actions themselves: linted, and run for real by act on this machine."""

import compileall
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from py_compile import PycInvalidationMode

import pytest
import yaml
from testbed.fake_github import READ_TOKEN, WRITE_TOKEN
from testbed.hosting import SOURCE
from testbed.projects import costing

from perfgate.ci.dependencies import GROUPS
from perfgate.ci.github.workflows import Step, render

DOCS = {"docs.md": "words"}
STAND_INS = Path(__file__).with_name("stand_ins")
WORKFLOWS = [*SOURCE.glob(".github/workflows/*.yml"), *SOURCE.glob("examples/workflows/*.yml")]


def tool(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def written_by_init(project, *args):
    assert project.run("init", "--workflow", *args).returncode == 0
    return project.root / ".github/workflows/perfgate.yml"


def test_actionlint_and_zizmor_find_nothing(counted, tmp_path):
    # Users choose how to pin perfgate itself.
    (tmp_path / "zizmor.yml").write_text(
        "rules: {unpinned-uses: {config: {policies: {OWNER/*: ref-pin, '*': hash-pin}}}}"
    )
    three_jobs = shutil.move(written_by_init(counted, "--measure-on", "self-hosted"), tmp_path / "three.yml")
    workflows = [*WORKFLOWS, written_by_init(counted), three_jobs]
    zizmor = [tool("zizmor"), "--offline", "--config", tmp_path / "zizmor.yml", SOURCE / "action.yml"]
    for command in (
        [tool("actionlint"), *workflows],
        [*zizmor, SOURCE / "host/action.yml", *workflows],
    ):
        done = subprocess.run(command, cwd=SOURCE, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_readme_has_the_workflow_that_init_writes():
    shown = re.search(r"```yaml\n(.*?)```", (SOURCE / "README.md").read_text(), re.DOTALL)[1]
    assert shown == render([Step("pip install --editable .")], "main", "OWNER/perfgate@main")


def test_no_job_that_may_run_code_under_review_can_write_to_the_repository():
    texts = [render([Step("make")], "main", "a/b@c", runner) for runner in (None, "self-hosted")]
    jobs = [
        job
        for text in [*texts, *map(Path.read_text, WORKFLOWS)]
        for job in yaml.safe_load(text)["jobs"].values()
    ]
    writing = [
        job
        for job in jobs
        if "steps" in job and job.get("permissions", {"contents": "write"}).get("contents") == "write"
    ]
    modes = {json.dumps(job): [step.get("with", {}).get("mode") for step in job["steps"]] for job in writing}
    measuring = [
        job for job in writing if set(filter(None, modes[json.dumps(job)])) - {"report", "link", "changes"}
    ]
    assert len(measuring) == 3
    assert all(
        "schedule" in job["if"] and "!(" not in job["if"] and "pull_request" not in job["if"]
        for job in measuring
    )


def test_the_groups_of_dependencies_hold_just_what_is_pinned():
    pinned = set(re.findall(r"^([\w-]+)==", (SOURCE / "requirements.txt").read_text(), re.MULTILINE))
    assert {name for group in GROUPS.values() for name in group.packages.split()} == pinned


def test_init_writes_every_trigger(counted):
    workflow = yaml.safe_load(written_by_init(counted, "--action", "acme/perfgate@v1").read_text())
    triggers = workflow[True]  # YAML reads `on` so.
    assert set(triggers) == {"pull_request", "merge_group", "push", "schedule", "workflow_dispatch"}
    assert {"labeled", "unlabeled"} <= set(triggers["pull_request"]["types"])
    assert "acme/perfgate/host@v1" in [step.get("uses") for step in workflow["jobs"]["perfgate"]["steps"]]


def test_the_actions_declare_every_input_that_the_code_reads():
    code = "".join(path.read_text() for path in SOURCE.glob("perfgate/ci/github/*.py"))
    read = set(re.findall(r'\.(?:input|number)\(\s*"([\w-]+)"', code))
    container, host = (
        yaml.safe_load((SOURCE / name).read_text()) for name in ("action.yml", "host/action.yml")
    )
    assert set(host["inputs"]) == read == set(container["inputs"]) | {"shard", "bisect-budget"}
    assert set(host["runs"]["steps"][0]["env"]) == {
        f"INPUT_{name.upper().replace('-', '_')}" for name in read
    }
    assert (container["inputs"]["mode"]["default"], host["inputs"]["mode"]["default"]) == ("plan", "check")


@pytest.fixture(scope="session")
def runner_temp(tmp_path_factory):
    """Shared by all jobs, with the dependencies that the host action installs on its first start."""
    folder = tmp_path_factory.mktemp("runner")
    env = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
    env |= {"RUNNER_TEMP": str(folder), "PATH": f"{Path(sys.executable).parent}:{env['PATH']}"}
    # What a job may have set for its own packages.
    (folder / "constraints.txt").write_text("msgspec==0.1\n")
    env |= {
        "PIP_CONSTRAINT": str(folder / "constraints.txt"),
        "PIP_REQUIRE_VIRTUALENV": "1",
        "PIP_NO_BINARY": ":all:",
    }
    done = subprocess.run(
        ["bash", SOURCE / "host/start.sh"], cwd=folder, env=env, capture_output=True, text=True
    )
    assert "Outside GitHub Actions, use `perfgate check`" in done.stdout, done.stdout + done.stderr
    installed = {each.name.partition("-")[0] for each in folder.glob("*/lib/*/site-packages/*.dist-info")}
    assert installed == set(GROUPS["core"].packages.replace("-", "_").split())
    return folder


@pytest.fixture(scope="session")
def downloaded(tmp_path_factory, runner_temp):
    """perfgate's own files as GitHub would download them, but compiled, which each job would do again."""
    folder = tmp_path_factory.mktemp("action")
    for name in ("perfgate", "host", ".github"):
        shutil.copytree(SOURCE / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("entrypoint.py", "requirements.txt"):
        shutil.copy(SOURCE / name, folder)
    compileall.compile_dir(folder, quiet=1, invalidation_mode=PycInvalidationMode.CHECKED_HASH)
    start = folder / "host/start.sh"
    # act gives each job a temporary folder of its own.
    start.write_text(start.read_text().replace("${RUNNER_TEMP:?}", str(runner_temp)))
    # The container's steps are stood in for by its entry point, with the same defaults.
    container, host = (
        yaml.safe_load((SOURCE / name).read_text()) for name in ("action.yml", "host/action.yml")
    )
    [step] = host["runs"]["steps"]
    given = {
        name: value for name, value in step["env"].items() if value.split(".")[1][:-3] in container["inputs"]
    }
    step |= {"run": 'bash "$GITHUB_ACTION_PATH/host/start.sh"', "env": given | {"PERFGATE_CONTAINER": "1"}}
    (folder / "action.yml").write_text(json.dumps(host | {"inputs": container["inputs"]}))
    return folder


@pytest.mark.xdist_group("act")
def test_the_dockerfiles_steps_work_from_just_the_files_that_it_copies(hosted, tmp_path):
    image = tmp_path / "opt/perfgate"
    image.mkdir(parents=True)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for line in (SOURCE / "Dockerfile").read_text().replace("\\\n", "").splitlines():
        instruction, _, rest = line.partition(" ")
        if instruction == "COPY":
            source, target = rest.split()
            (shutil.copytree if (SOURCE / source).is_dir() else shutil.copy)(SOURCE / source, image / target)
        elif instruction == "RUN" and "apt-get" not in rest:
            subprocess.run(rest, shell=True, cwd=image, env=env, check=True, capture_output=True)
        elif instruction == "ENTRYPOINT":
            entry = [word.replace("/opt/perfgate", str(image)) for word in json.loads(rest)]
    assert hosted.run(hosted.pull_request(costing(20)), python=entry).result == (1, "fail")


class Act:
    """Outside actions are local stand-ins."""

    def __init__(self, hosted, action):
        self.hosted, self._action, self._serial = hosted, action, 0
        self._program = tool("act")

    def run(self, workflow, trigger, token=WRITE_TOKEN, artifacts=None):
        self._serial += 1
        folder = self.hosted.folder / f"act{self._serial}"
        self.artifacts = artifacts or folder / "artifacts"
        folder.mkdir()
        (folder / "event.json").write_text(json.dumps(trigger.payload))
        used = set(
            re.findall(
                r"uses: (\S+)", workflow.read_text() + (SOURCE / ".github/workflows/gate.yml").read_text()
            )
        )
        local = {
            name: STAND_INS / name.split("@")[0].split("/")[1] for name in used if name.startswith("actions/")
        }
        local["OWNER/perfgate@main"] = self._action
        env = {
            "GITHUB_API_URL": self.hosted.github.url,
            "GITHUB_SERVER_URL": self.hosted.github.url.removesuffix("/api/v3"),
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_REF": trigger.ref,
            "SHA_REF": trigger.sha,
            "STAND_IN_REMOTE": self.hosted.remote.as_uri(),
            "STAND_IN_ACTION": self._action,
            "STAND_IN_ARTIFACTS": self.artifacts,
        }
        command = [self._program, trigger.name, "-W", workflow, "-e", folder / "event.json"]
        command += shlex.split(
            "-P ubuntu-latest=-self-hosted -P rapl=-self-hosted --no-cache-server --action-offline-mode "
            "--no-skip-checkout"
        )
        command += ["--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"]
        command += ["--container-daemon-socket", "-", "--action-cache-path", folder / "cache"]
        command += ["-s", f"GITHUB_TOKEN={token}", *(f"--env={name}={value}" for name, value in env.items())]
        command += [f"--local-repository={name}={path}" for name, path in local.items()]
        outer = {
            "ACT_DISABLE_VERSION_CHECK": "1",
            "XDG_CONFIG_HOME": str(folder),
            "DOCKER_HOST": f"unix://{folder}/none",
        }
        done = subprocess.run(
            command,
            cwd=self.hosted.clone(trigger.sha).root,
            env=os.environ | outer,
            capture_output=True,
            text=True,
        )
        self.log = done.stdout + done.stderr
        print(self.log)
        return done.returncode == 0, re.findall(r"\| perfgate (\w+):", self.log)[-1:]


@pytest.fixture
def act(hosted, downloaded):
    return Act(hosted, downloaded)


@pytest.mark.xdist_group("act")
def test_one_step_under_act(act, hosted, github):
    workflow = shutil.move(written_by_init(hosted.dev), hosted.folder / "perfgate.yml")
    workflow = Path(workflow)
    assert act.run(workflow, hosted.schedule()) == (True, ["pass"])
    assert len(hosted.stored()[1]) == 1
    assert "Run Main actions/setup-python" in act.log
    assert act.run(workflow, hosted.pull_request(DOCS)) == (True, ["pass"])
    assert "Run Main actions/setup-python" not in act.log
    assert act.run(workflow, hosted.pull_request(costing(20))) == (False, ["fail"])
    assert act.run(workflow, hosted.label("perfgate:accept")) == (True, ["pass"])
    assert "1 regression accepted" in github.comments[0]["body"]
    assert "/artifacts/1), with its charts" in github.comments[0]["body"]

    assert act.run(workflow, hosted.pull_request(costing(30), 2), READ_TOKEN) == (False, ["fail"])
    assert len(github.comments) == 1
    finished = hosted.schedule()
    finished.name = "workflow_run"
    finished.payload = {
        "workflow_run": {"id": 1, "event": "pull_request", "head_sha": github.pulls[2]["head"]}
    }
    assert act.run(SOURCE / "examples/workflows/comment.yml", finished, artifacts=act.artifacts)[0]
    assert (github.comments[1]["pull"], "perfgate fail" in github.comments[1]["body"]) == (2, True)


@pytest.mark.xdist_group("act")
def test_three_jobs_under_act(act, hosted, github, tmp_path):
    hosted.run(hosted.schedule())
    workflow = Path(
        shutil.move(written_by_init(hosted.dev, "--measure-on", "rapl"), hosted.folder / "three.yml")
    )
    assert act.run(workflow, hosted.pull_request(DOCS)) == (True, ["pass"])
    assert "perfgate/measure" not in act.log
    assert act.run(workflow, hosted.pull_request(costing(20))) == (False, ["fail"])
    assert re.findall(r"\[perfgate/(\w+) *\].*\| perfgate (\w+):", act.log) == [
        ("plan", "pending"),
        ("perfgate", "fail"),
    ]
    assert "1 benchmark regressed" in github.comments[0]["body"]


@pytest.mark.xdist_group("act")
def test_shards_under_act(act, hosted, github):
    suite = "import lib\ndef track_it(n):\n    return lib.cost()\ntrack_it.params = [1, 2]\n"
    hosted.run(hosted.push({"benchmarks/b.py": suite}), "profile")
    example = (SOURCE / "examples/workflows/sharded.yml").read_text()
    workflow = hosted.folder / "sharded.yml"
    workflow.write_text(example.replace("python -m pip install --editable .", "test ! -e break-the-shards"))
    assert act.run(workflow, hosted.pull_request(DOCS)) == (True, ["pass"])
    assert not list(act.artifacts.glob("perfgate-results-*"))
    assert act.run(workflow, hosted.pull_request(costing(20))) == (False, ["fail"])
    assert len(list(act.artifacts.glob("perfgate-results-*"))) == 2
    assert "2 benchmarks regressed" in github.comments[0]["body"]
    broken = hosted.pull_request({**costing("5 + 5"), "break-the-shards": ""})
    assert act.run(workflow, broken) == (False, ["error"])
