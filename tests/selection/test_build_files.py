"""A build file or a pin selects a benchmark only if it, its build or perfgate reads what changed."""

import pytest
from support.planning import planned, prepared
from testbed.projects import ASV, COUNTED

PYPROJECT = """
[project]
name = "lib"
version = "1.0"
[project.optional-dependencies]
dev = ["ruff==0.4"]
[project.scripts]
lib = "lib:cost"
[tool.pytest.ini_options]
markers = ["slow"]
[tool.uv]
dev-dependencies = ["mypy==1.0", "click==8.0"]
[tool.hatch.envs.docs]
dependencies = ["mkdocs==1.5"]
[tool.unheard-of]
key = 1
"""
FILES = {
    "pyproject.toml": PYPROJECT,
    "setup.py": 'needs = read("requirements.txt")\nsetup(version="1.0", install_requires=needs)\n',
    "setup.cfg": "[flake8]\nmax-line-length = 99\n[build_ext]\ndebug = 0\n",
    "tox.ini": "[tox]\nenvlist = py311\n",
    "Makefile": "lint:\n\truff .\n",
    "requirements.txt": "numpy==1.0\n",
    "requirements-dev.txt": "black==24.1\nclick==8.0\npackaging==24.0\n",
    "examples/web/requirements.txt": "click==8.0\n",
    "other/pyproject.toml": '[project]\ndependencies = ["flask==3.0"]\n',
    "website/package-lock.json": '{"a": 1}',
    ".gitattributes": "*.csv linguist-generated\n",
    ".python-version": "3.11\n",
}
USES_CLICK = {"lib.py": "import click\ndef cost(): return len(click.unstyle('a'))\n"}
GENERATOR = (
    "import packaging\nopen('made.txt', 'w').write(open('cost.ini').read() + open('setup.cfg').read())\n"
)

unbuilt = prepared(COUNTED | FILES | USES_CLICK, ("profile",))
built = prepared(
    COUNTED
    | FILES
    | {
        "perfgate.toml": 'build = "python generate.py"\n' + ASV,
        "generate.py": GENERATOR,
        "noxfile.py": "SESSIONS = 1\n",
        "cost.ini": "1",
        "lib.py": "def cost(): return len(open('made.txt').read())\n",
    },
    ("profile",),
)
under_pytest = prepared(
    FILES
    | {
        "perfgate.toml": '[benchmarks.s]\nharness = "pytest"\npath = "test_b.py"\n',
        "test_b.py": "def test_sum(benchmark): benchmark(sum, [1])\n"
        "def test_read(benchmark): benchmark(lambda: open('pyproject.toml').close())\n",
    },
    ("profile",),
)
untraced = prepared(FILES | {"perfgate.toml": '[benchmarks.s]\ncommand = "sort Makefile"\n'}, ("profile",))


def plan_of_edit(project, path, old, new):
    text = (project.root / path).read_text() if old else ""
    assert old in text
    project.commit({path: text.replace(old, new) if old else new})
    return planned(project)


def assert_selects_for(plan, why):
    [row] = plan.rows.values()
    assert row["run"] == bool(why), row["reasons"]
    assert why in row["reasons"][0]


@pytest.mark.parametrize(
    ("path", "old", "new", "why"),
    [
        ("pyproject.toml", "slow", "fast", ""),
        ("pyproject.toml", "key = 1", "key = 2", ""),
        ("pyproject.toml", "mypy==1.0", "mypy==1.1", ""),
        ("pyproject.toml", "mkdocs==1.5", "mkdocs==1.6", ""),
        ("setup.py", "1.0", "1.1", ""),
        ("setup.cfg", "debug = 0", "debug = 1", ""),
        ("Makefile", "ruff", "ruff check", ""),
        ("CMakeLists.txt", "", "project(x)", ""),
        ("requirements-dev.txt", "24.1", "24.2", ""),
        ("examples/web/requirements.txt", "8.0", "8.1", ""),
        ("other/pyproject.toml", "3.0", "3.1", ""),
        ("website/package-lock.json", "1", "2", ""),
        (".gitattributes", "linguist-generated", "export-ignore", ""),
        (".gitattributes", "linguist-generated", "eol=crlf", "checked out"),
        ("pyproject.toml", "click==8.0", "click==8.1", "the dependency on click"),
        ("requirements.txt", "1.0", "2.0", "the dependency on numpy"),
        ("requirements.txt", "numpy", "-r more.txt\nnumpy", "from elsewhere"),
        ("setup.py", "requirements.txt", "more.txt", "cannot tell what it installs"),
        (".python-version", "3.11", "3.12", "cannot tell what it installs"),
        ("environment.yml", "", "name: x", "describes the environment"),
        ("setup.py", "setup(", "setup(ext_modules=cythonize('lib.py'), ", "how the project is built"),
        ("pyproject.toml", "[tool.uv]", "[tool.maturin]\npython-source = 'py'\n[tool.uv]", "imported from"),
    ],
)
def test_without_a_build(unbuilt, path, old, new, why):
    assert_selects_for(plan_of_edit(unbuilt, path, old, new), why)


@pytest.mark.parametrize(
    ("path", "old", "new", "why"),
    [
        ("Makefile", "ruff", "ruff check", ""),
        ("tox.ini", "311", "312", ""),
        ("noxfile.py", "1", "2", ""),
        ("setup.cfg", "99", "100", ""),
        ("requirements-dev.txt", "24.1", "24.2", ""),
        ("requirements-dev.txt", "24.0", "25.0", "the dependency on packaging"),
        ("setup.cfg", "debug = 0", "debug = 1", "build reads it"),
        ("GNUmakefile", "", "all:", "build may look for it"),
        ("cost.ini", "1", "2", "made.txt"),
        ("generate.py", " + ", " * 2 + ", "made.txt"),
    ],
)
def test_with_a_build(built, path, old, new, why):
    assert_selects_for(plan_of_edit(built, path, old, new), why)


def test_a_build_that_writes_over_a_committed_file_counts_with_all_that_it_reads(counted):
    counted.commit(
        {"perfgate.toml": 'build = "cp lib.template lib.py"\n' + ASV, "lib.template": "cost = int"}
    )
    counted.run("profile")
    assert_selects_for(plan_of_edit(counted, "lib.template", "int", "float"), "build reads it")


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("pyproject.toml", "key = 1", "key = 2", {"read"}),
        ("pyproject.toml", "markers", "addopts = '--assert=plain'\nmarkers", {"read", "sum"}),
        ("tox.ini", "311", "312", set()),
        ("pytest.ini", "", "[pytest]\n", {"read", "sum"}),
    ],
)
def test_only_its_own_settings_count_in_a_file_that_only_pytest_opens(under_pytest, path, old, new, expected):
    selected = plan_of_edit(under_pytest, path, old, new).selected
    assert {name.rpartition("_")[2] for name in selected} == expected


@pytest.mark.parametrize(
    ("path", "old", "new"), [("pyproject.toml", "slow", "fast"), ("requirements-dev.txt", "24.1", "24.2")]
)
def test_untraced_code_may_use_any_build_file(untraced, path, old, new):
    [row] = plan_of_edit(untraced, path, old, new).rows.values()
    assert row["path"] == "measure"


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [("requirements-dev.txt", "8.0", "8.1", "screen"), (".python-version", "3.11", "3.12", "measure")],
)
def test_a_pin_is_screened_if_each_side_can_be_given_its_own(unbuilt, path, old, new, expected):
    [row] = plan_of_edit(unbuilt, path, old, new).rows.values()
    assert row["path"] == expected
