"""The names that users' scripts and workflows rely on. They may be added to, and never removed."""

import importlib
import json
import os
import subprocess
import sys
import tomllib

import pytest
from released import interface
from released.golden import ROOT, assert_kept, load, read

RELEASED = load("interface.json")
PLUGIN = "perfgate.energy.pytest_plugin"


def required(parameters):
    return {name for name, each in parameters.items() if isinstance(each, dict) and each.get("required")}


def test_every_command_keeps_its_arguments_and_options():
    commands = json.loads(subprocess.check_output([sys.executable, interface.__file__]))
    assert_kept(RELEASED["commands"], commands)
    for name, parameters in RELEASED["commands"].items():
        assert required(commands[name]) == required(parameters), name


@pytest.mark.parametrize("path", RELEASED["actions"])
def test_an_action_keeps_its_inputs_and_outputs(path):
    action = interface.action(ROOT / path)
    assert_kept(RELEASED["actions"][path], action)
    assert not required(action["inputs"])


def test_the_pytest_plugin_keeps_its_module_options_and_marker():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["entry-points"]["pytest11"]["perfgate"] == PLUGIN
    assert_kept(RELEASED["pytest"], interface.pytest_plugin(importlib.import_module(PLUGIN)))


def test_the_ways_in_are_where_they_were():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["scripts"]["perfgate"] == "perfgate.cli:main"
    assert (ROOT / "entrypoint.py").is_file()
    assert (ROOT / "host/start.sh").is_file()


@pytest.mark.parametrize("path", RELEASED["python"])
def test_a_python_name_keeps_its_path_and_its_fields_or_parameters(path):
    module, _, name = path.rpartition(".")
    released = RELEASED["python"][path]
    now = interface.python_name(getattr(importlib.import_module(module), name))
    assert_kept(released, now)
    for part in ("fields", "parameters"):
        assert required(now.get(part, {})) == required(released.get(part, {}))
    renamed_in_files = now.get("stored_as", {}).keys() & released.get("fields", {}).keys()
    assert renamed_in_files == released.get("stored_as", {}).keys()


@pytest.mark.parametrize("file", ["perfgate.toml", "pyproject.toml"])
def test_every_config_key_is_read(project, file):
    text = read("every-key.toml").decode()
    in_pyproject = "[tool.perfgate]\n" + text.replace("\n[", "\n[tool.perfgate.")
    project.commit({file: text if file == "perfgate.toml" else in_pyproject, "data/words": ""})
    search_path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    plan = project.json("plan", "--base", "HEAD", "--head", "HEAD", env={"PATH": search_path})
    assert plan.code == 0, plan
    assert_kept(tomllib.loads(text), plan["setup"]["policy"])


@pytest.mark.parametrize(
    ("command", "verdict", "code"),
    [
        (["compare", "old.csv", "old.csv"], "pass", 0),
        (["compare", "old.csv", "slow.csv"], "fail", 1),
        (["compare", "old.csv", "noisy.csv"], "inconclusive", 0),
        (["compare", "old.csv", "noisy.csv", "--config", "strict.toml"], "inconclusive", 1),
        (["compare", "old.csv", "missing.csv"], "error", 2),
        (["assert", "parse <= 150", "--results", "old.csv"], "pass", 0),
        (["assert", "parse <= 150", "--results", "slow.csv"], "fail", 1),
        (["check", "--no-such-option"], "error", 2),
    ],
)
def test_exit_codes(project, command, verdict, code):
    def results(values):
        return "benchmark,value\n" + "".join(f"parse,{value}\n" for value in values)

    project.write(
        {
            "old.csv": results([100, 100.1, 100.2] * 10),
            "slow.csv": results([200, 200.1, 200.2] * 10),
            "noisy.csv": results([60, 105, 150]),
            "strict.toml": 'inconclusive = "fail"\n',
        }
    )
    answer = project.json(*command)
    assert (answer["verdict"], answer.code) == (verdict, code)
