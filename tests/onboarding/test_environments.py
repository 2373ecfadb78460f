"""The steps by which the written workflow installs a project's environment."""

import subprocess
import tomllib

import pytest
import yaml
from support.toolchains import needs

PROJECT = '[project]\nname = "lib"\nversion = "1"\n'
CODSPEED = {
    "bench/test_a.py": "import lib, pytest_codspeed, numpy\ndef test_a(benchmark): pass",
    "lib.py": "",
}
PACKAGES = '["pytest", "pytest-codspeed", "numpy>=1"]'
VENV = "python -m pip --python .venv/bin/python install"
CASES = {
    "uv": (
        {
            "uv.lock": "",
            "pyproject.toml": f'{PROJECT}[dependency-groups]\nt = ["pytest", "pytest_codspeed"]\n'
            'b = [{include-group = "t"}, "numpy"]',
        },
        ["python -m pip install uv", "uv sync --frozen --group b"],
    ),
    "poetry": (
        {
            "poetry.lock": "",
            "pyproject.toml": '[tool.poetry.group.dev.dependencies]\npytest = "*"\npytest-codspeed = "*"',
        },
        [
            "python -m pip install poetry",
            "env POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --with dev",
            f"{VENV} numpy",
        ],
    ),
    "pdm": (
        {"pdm.lock": "", "pyproject.toml": f"{PROJECT}[tool.pdm.dev-dependencies]\ntest = {PACKAGES}"},
        ["python -m pip install pdm", "pdm install --group test"],
    ),
    "hatch": (
        {"pyproject.toml": f"{PROJECT}[tool.hatch.envs.bench]\ndependencies = {PACKAGES}"},
        ["python -m pip install hatch", "hatch env create bench", 'ln -s "$(hatch env find bench)" .venv'],
    ),
    "pixi": (
        {
            "pixi.toml": '[dependencies]\nnumpy = "*"\n[feature.t.dependencies]\npytest = "*"\n'
            '[environments]\ntest = ["t"]'
        },
        ["ln -s .pixi/envs/test .venv", f"{VENV} pytest-codspeed"],
    ),
    "conda": (
        {"environment.yml": "dependencies:\n  - numpy>=1\n  - pytest\n", "pyproject.toml": PROJECT},
        ['ln -s "$MAMBA_ROOT_PREFIX/envs/perfgate" .venv', f"{VENV} --editable . pytest-codspeed"],
    ),
    "groups": (
        {"pyproject.toml": f"{PROJECT}[dependency-groups]\ndocs = {PACKAGES}\ndev = {PACKAGES}"},
        ["python -m pip install --upgrade pip", "python -m pip install --editable . --group dev"],
    ),
    "extras": (
        {
            "pyproject.toml": f'{PROJECT}dependencies = ["numpy"]\n[project.optional-dependencies]\n'
            't = ["pytest"]\nb = ["lib[t]", "pytest-codspeed"]'
        },
        ["python -m pip install --editable '.[b]'"],
    ),
    "files": (
        {
            "requirements/test.txt": "pytest==8\nnumpy",
            "requirements/a: #b.txt": "-r test.txt\npytest-codspeed",
        },
        ["python -m pip install -r 'requirements/a: #b.txt'"],
    ),
    "nothing": ({}, ["python -m pip install numpy pytest pytest-codspeed"]),
}


def written(project, files):
    project.commit(files)
    done = project.run("init", "--action", "acme/perfgate@v1")
    assert done.returncode == 0, done.stderr
    workflow = yaml.safe_load((project.root / ".github/workflows/perfgate.yml").read_text())
    return workflow["jobs"]["perfgate"]["steps"], done.stdout


@pytest.mark.parametrize("tool", CASES)
def test_the_projects_own_tool_installs_what_the_suite_needs(project, tool):
    files, commands = CASES[tool]
    steps, said = written(project, CODSPEED | files)
    assert [step["run"] for step in steps if "run" in step] == commands
    assert "cache" in str(steps) and "perfgate doctor --prove" in said
    assert ("by name" in said) == (tool in ("poetry", "pixi", "conda", "nothing"))


@needs("actionlint")
@pytest.mark.parametrize("tool", ["uv", "hatch", "pixi", "conda", "files"])
def test_each_workflow_is_valid(project, tool):
    written(project, CODSPEED | CASES[tool][0])
    done = subprocess.run(["actionlint"], cwd=project.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_extra_behind_a_module_of_the_project_is_installed(project):
    files = {"src/lib/__init__.py": "import attrs", "src/lib/fast/__init__.py": "from . import inner"}
    files |= {"src/lib/fast/inner.py": "import msgspec", "src/lib/other.py": "import ujson"}
    pyproject = PROJECT + '[project.optional-dependencies]\nfast = ["msgspec"]\nother = ["ujson"]'
    suite = {"benchmarks/b.py": "from lib import fast\ndef time_a(): pass", "pyproject.toml": pyproject}
    steps, _ = written(project, files | suite)
    assert [step["run"] for step in steps if "run" in step] == ["python -m pip install --editable '.[fast]'"]


def test_a_plug_in_that_the_project_declares_comes_along(project):
    groups = '[dependency-groups]\nt = ["pytest"]\nb = ["pytest", "pytest-benchmark", "six"]'
    files = {"uv.lock": "", "pyproject.toml": PROJECT + groups, "bench/test_a.py": "def test_a(benchmark): 1"}
    assert "uv sync --frozen --group b" in str(written(project, files)[0])


def test_a_manifest_of_the_wrong_shape_is_named_and_nothing_is_written(project):
    project.commit(CODSPEED | {"pyproject.toml": "[dependency-groups]\ndev = 3"})
    assert "groups, extras or environments cannot be read" in project.json("init")["error"]
    assert not project.git("status", "--short")


def test_asvs_matrix_gives_packages_and_variables(project):
    settings = """
        { // As asv writes it.
          "matrix": {"req": {"numpy": ["2.0", null], "pip+emcee": [], "six": null},
                     "env": {"MODE": ["a", "b"]}},
        }
        """
    suite = "from asv_runner.benchmarks.mark import parameterize\ndef mem_a(): pass"
    steps, _ = written(project, {"asv.conf.json": settings, "benchmarks/b.py": suite})
    assert [step["run"] for step in steps if "run" in step] == [
        "python -m pip install asv-runner emcee numpy==2.0 pympler"
    ]
    config = tomllib.loads((project.root / "perfgate.toml").read_text())
    assert config["benchmarks"]["asv"]["env"] == {"MODE": "a"}


def test_init_passes_the_option_that_a_conftest_asks_for_and_a_python_that_fits(project):
    conftest = "def pytest_ignore_collect(config): return not config.getoption('--codspeed')"
    pyproject = f'{PROJECT}requires-python = "==3.9.*"\n[tool.setuptools_scm]\nversion_file = "_version.py"'
    steps, _ = written(project, CODSPEED | {"conftest.py": conftest, "pyproject.toml": pyproject})
    config = tomllib.loads((project.root / "perfgate.toml").read_text())
    assert (config["benchmarks"]["pytest"]["args"], config["inputs"]) == (["--codspeed"], ["_version.py"])
    assert {"python-version": "3.9"} in [step.get("with") for step in steps]
