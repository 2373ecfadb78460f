"""Each side runs its own code, with its own dependencies and all its files."""

import shutil
import subprocess
import sys
import zipfile

import pytest
from packaging.requirements import Requirement
from support.counted import COST, LIB, values
from testbed.projects import ASV, COUNTED, Project, costing

from perfgate.diff.diff import Diff
from perfgate.git.revisions import resolve
from perfgate.model.config import Config
from perfgate.workspace.interpreter import find
from perfgate.workspace.pins import changed_pins
from perfgate.workspace.side import Side
from perfgate.workspace.workspace import open_workspace

needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")


@pytest.fixture
def venv(tmp_path, monkeypatch):
    """An empty environment that is the active one. Returns its site-packages."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))
    return next((tmp_path / "venv").glob("lib/*/site-packages"))


def test_uncommitted_changes_are_the_head_and_stay_untouched(counted):
    counted.git("switch", "-c", "feature")
    fork = counted.git("rev-parse", "HEAD")
    counted.commit({"notes.md": "a"})
    counted.git("switch", "main")
    counted.commit(costing(99))
    counted.git("switch", "feature")
    counted.write({"lib.py": "from extra import cost\n", "extra.py": LIB.format(20), "staged.md": "a"})
    counted.git("add", "staged.md")
    before = counted.git("status", "--porcelain", "--ignored"), (counted.root / ".git/index").read_bytes()
    answer = counted.json("check")
    assert (answer["base"]["commit"], answer["head"]["uncommitted"], values(answer)) == (fork, True, (10, 20))
    assert (counted.root / ".git/index").read_bytes() == before[1]
    assert counted.git("status", "--porcelain", "--ignored") == before[0]


@pytest.mark.parametrize("folder", [".", "src", "odd/place"])
def test_an_editable_install_does_not_serve_both_sides(project, venv, folder):
    (venv / "__editable__.lib.pth").write_text(f"{project.root / folder}\n")
    project.commit(COUNTED | {"lib.py": "", f"{folder}/lib.py": LIB.format(10)})
    if folder != ".":
        project.commit({"lib.py": None})
    project.commit({f"{folder}/lib.py": LIB.format(20)})
    assert values(project.check()) == (10, 20)


def test_an_installed_copy_loses_to_the_checkout(counted, venv):
    (venv / "lib.py").write_text(LIB.format(1))
    counted.commit(costing(20))
    assert values(counted.check()) == (10, 20)


def test_the_wrong_copy_stops_the_check_with_the_fix(project, venv):
    (venv / "lib").mkdir()
    (venv / "lib/__init__.py").write_text(LIB.format(1))
    files = {key: COUNTED[key] for key in ("perfgate.toml", "benchmarks/b.py")}
    project.commit(
        files | {"pyproject.toml": '[project]\nname = "lib"', "odd/lib/__init__.py": LIB.format(10)}
    )
    project.commit({"odd/lib/__init__.py": LIB.format(20)})
    answer = project.check()
    assert answer.code == 2
    assert str(venv) in answer["error"] and "PYTHONPATH" in answer["error"]
    project.write({"fixed.toml": 'env = { PYTHONPATH = "odd" }' + ASV})
    assert values(project.check("--config", "fixed.toml")) == (10, 20)


def test_code_that_reaches_into_the_work_tree_stops_the_check(counted):
    script = f"import sys\nsys.path.insert(0, {str(counted.root)!r})\nimport lib\n"
    counted.commit({"perfgate.toml": '[benchmarks.a]\ncommand = "python run.py"', "run.py": script})
    counted.commit(costing(20))
    assert "not from its own checkout" in counted.check()["error"]


EXTENSION = """
#include <Python.h>
static PyObject *cost(PyObject *self, PyObject *args) { return PyLong_FromLong(10); }
static PyMethodDef methods[] = {{"cost", cost, METH_NOARGS, NULL}, {NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "lib", NULL, -1, methods};
PyMODINIT_FUNC PyInit_lib(void) { return PyModule_Create(&module); }
"""
SETUP = "from setuptools import Extension, setup\nsetup(name='lib', packages=[], {})\n"


@needs_compiler
def test_a_compiled_extension_is_built_for_each_side(counted):
    setup = SETUP.format("ext_modules=[Extension('lib', ['lib.c'])]")
    counted.commit({"lib.py": None, "lib.c": EXTENSION, "setup.py": setup, ".gitignore": "*.so\nbuild\n"})
    subprocess.run([sys.executable, "setup.py", "-q", "build_ext", "--inplace"], cwd=counted.root, check=True)
    counted.commit({"lib.c": EXTENSION.replace("10", "20")})
    answer = counted.check()
    assert values(answer) == (10, 20)
    assert answer.rows[COST]["suspects"][0]["place"] == {"path": "lib.c", "line": 2, "function": "cost"}


@pytest.mark.parametrize("flag", ["", "--editable"])
def test_a_build_that_installs_leaves_the_users_environment_alone(counted, flag):
    build = f'build = "pip install --no-index --no-build-isolation {flag} ."'
    counted.commit({"setup.py": SETUP.format("py_modules=['lib']"), "perfgate.toml": build + ASV})
    counted.commit(costing(20))
    answer = counted.check()
    assert values(answer) == (10, 20)
    assert "cost (lib.py:2) changed" in answer.rows[COST]["reasons"][0]
    assert subprocess.run([sys.executable, "-I", "-c", "import lib"], capture_output=True).returncode == 1


def write_wheel(folder, version, cost):
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"dep-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("dep.py", LIB.format(cost))
        about = f"dep-{version}.dist-info"
        wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: dep\nVersion: {version}\n")
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{about}/RECORD", "")


def test_each_side_gets_its_own_pins_and_they_are_cached(counted, venv, tmp_path):
    write_wheel(tmp_path / "wheels", "1.0", 10)
    write_wheel(tmp_path / "wheels", "2.0", 20)
    zipfile.ZipFile(tmp_path / "wheels/dep-1.0-py3-none-any.whl").extractall(venv)
    counted.commit({"lib.py": "from dep import cost\n", "requirements.txt": "dep==1.0  # pinned\n"})
    counted.commit({"requirements.txt": "dep==2.0  # pinned\n"})
    env = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path / "wheels")}
    assert values(counted.check(env=env)) == (10, 20)
    shutil.rmtree(tmp_path / "wheels")
    assert values(counted.check(env=env)) == (10, 20)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[project]\nname = "x"\ndependencies = ["dep=={}"]\n'),
        ("pyproject.toml", '[tool.poetry.dependencies]\ndep = "^{}"\n'),
        ("setup.py", "NEEDS = ['dep=={}']\nsetup(install_requires=NEEDS)\n"),
        ("uv.lock", '[[package]]\nname = "dep"\nversion = "{}"\n'),
    ],
)
def test_pins_are_read_from_each_kind_of_file(project, venv, name, text):
    (venv / "dep-1.0.dist-info").mkdir()
    commits = [project.commit({name: text.format(version)}) for version in ("1.0", "2.0")]
    change = changed_pins(Diff(project.repo, *commits), find(Config(), project.root))
    for pins, version in ((change.base, "1.0"), (change.head, "2.0")):
        [wanted] = map(Requirement, pins.requirements)
        assert (wanted.name, list(wanted.specifier.filter(["1.0", "2.0"]))) == ("dep", [version])


@pytest.mark.parametrize(
    ("wanted", "applies"),
    [
        ('{ version = "^V", python = "<3.7" }', False),
        ('{ version = "^V", python = "~2.7 || >=3.4 <3.6.2" }', False),
        ('{ version = "^V", platform = "win32" }', False),
        ("""{ version = "^V", python = "^3.6", markers = "os_name == 'nt'" }""", False),
        ('{ version = "^V", python = "~2.7 || ^3.6" }', True),
        ('{ version = "^V", python = "*" }', True),
        ('[{ version = "0.1", python = "<3.7" }, { version = "^V", python = ">=3.7" }]', True),
    ],
)
def test_a_pin_for_another_python_or_system_is_not_installed(project, venv, wanted, applies):
    commits = [
        project.commit(
            {
                "pyproject.toml": "[tool.poetry.dependencies]\ndep = " + wanted.replace("V", version),
                "poetry.lock": f'[[package]]\nname = "dep"\nversion = "{version}"\n',
            }
        )
        for version in ("1.0", "2.0")
    ]
    pins = changed_pins(Diff(project.repo, *commits), find(Config(), project.root)).head.requirements
    assert [Requirement(each).specifier.contains("2.0") for each in pins] == [True, True] * applies


@pytest.mark.parametrize("name", ["requirements.txt", "environment.yml"])
def test_pins_that_cannot_be_installed_are_not_called_unchanged(counted, name):
    counted.commit({name: "dep==1.0\n"})
    counted.commit({name: "dep==2.0\n"})
    answer = counted.check(env={"PIP_NO_INDEX": "1"})
    assert (answer["verdict"], answer.outcomes) == ("inconclusive", {COST: "inconclusive"})


def test_submodules_come_to_both_sides_with_their_uncommitted_changes(counted, tmp_path):
    vendored = Project(tmp_path / "vendored")
    vendored.commit({"price.txt": "10"})
    counted.git("submodule", "add", vendored.root, "data")
    counted.commit({"lib.py": LIB.format("int(open('data/price.txt').read())")})
    Project(counted.root / "data").write({"price.txt": "20"})
    assert values(counted.json("check")) == (10, 20)


def test_declared_inputs_come_to_both_sides(counted):
    lib = LIB.format("int(open('corpus/price.txt').read())")
    counted.commit({".gitignore": "corpus\n", "perfgate.toml": 'inputs = ["corpus"]' + ASV, "lib.py": lib})
    counted.commit({"lib.py": lib.replace("int", "2 * int"), "corpus/price.txt": "10"})
    assert values(counted.check()) == (10, 20)
    shutil.rmtree(counted.root / "corpus")
    assert "'inputs' names corpus" in counted.check()["error"]


def test_a_build_can_ask_git_for_the_version(counted):
    counted.git("tag", "v1")
    build = 'build = "git describe --tags --abbrev=0 > version"'
    counted.commit({"perfgate.toml": build + ASV, "lib.py": LIB.format("int(open('version').read()[1:])")})
    counted.commit({})
    counted.git("tag", "v3")
    assert values(counted.check("--all")) == (1, 3)


def test_tokens_and_runner_files_stay_out_of_the_environment(counted):
    secrets = {"GITHUB_TOKEN": "ghs_abcdefgh", "COPY": "ghs_abcdefgh", "INPUT_TOKEN": "t", "GITHUB_ENV": "/x"}
    counted.commit(
        {"lib.py": f"import os\ndef cost():\n    return len(os.environ.keys() & {set(secrets)})\n"}
    )
    assert values(counted.check(env=secrets)) == (10, 0)


def logging_builds(project, log, more=""):
    project.commit({"perfgate.toml": f'build = "git rev-parse HEAD >>{log}{more}"' + ASV})
    return lambda: log.read_text().split()


def test_a_full_run_of_one_tree_builds_and_profiles_it_once(counted, tmp_path):
    # Each side's process holds the file while it lives, so they need a folder each.
    suite = "import os\ndef setup():\n    open('held', 'x')\ndef teardown():\n    os.remove('held')\n"
    counted.write({"benchmarks/b.py": suite + COUNTED["benchmarks/b.py"], "lib.py": "from made import cost"})
    counted.write({"source": LIB.format(10)})
    builds = logging_builds(counted, tmp_path / "builds", "; cp source made.py")
    results = counted.json("run", "--base", "HEAD", "--scheduled")
    assert (len(builds()), len(results["snapshots"])) == (1, 1)
    assert values(counted.json("report")) == (10, 10)


def test_earlier_commits_are_paired_with_the_head_that_is_built_already(counted, tmp_path):
    builds = logging_builds(counted, tmp_path / "builds")
    counted.json("check", "--base", "HEAD", "--scheduled")
    counted.commit(costing(20))
    counted.commit({"notes.md": ""})
    assert values(counted.check("--scheduled")) == (10, 20)
    assert len(builds()[1:]) == len(set(builds())) == 3


def test_a_checkout_is_used_again_only_as_it_was_built(counted):
    repo, config = counted.repo, Config()

    def used(action):
        with outer.scope() as workspace:
            side = Side("head", repo, resolve(repo, "HEAD"), config, find(config, repo.root), workspace)
            side.prepare()
            found = side.root, sorted(each.name for each in side.root.iterdir())
            action(side.root)
            return found

    with open_workspace() as outer:
        first = used(lambda root: (root / "litter").mkdir())
        assert used(lambda root: (root / "lib.py").write_text("")) == first
        assert used(lambda root: None)[0] != first[0]
