"""Each side has the dependencies that it declares, and lacks those that only the other declares."""

import json
import shutil
import subprocess
import sys

import pytest
from msgspec.structs import replace
from testbed.projects import Project

from perfgate.common.documents import digest
from perfgate.diff.diff import Diff
from perfgate.model.config import Config, Suite
from perfgate.selection import profile_keys
from perfgate.store.cache import Cache
from perfgate.workspace.interpreter import find, inspect
from perfgate.workspace.pins import changed_pins

COST = "s/b.track_cost"
CONFIG = Config(benchmarks={"s": Suite(harness="asv", path="benchmarks")})
URL = "https://example.invalid/dep.git"
OPTIONAL = "try:\n    from dep import cost\nexcept ImportError:\n    def cost(): return 20\n"
BACKEND = """
import zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(f"{folder}/dep-1.0-py3-none-any.whl", "w") as wheel:
        wheel.write("dep.py")
        wheel.writestr("dep-1.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: dep\\nVersion: 1.0\\n")
        wheel.writestr("dep-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("dep-1.0.dist-info/RECORD", "")
    return "dep-1.0-py3-none-any.whl"
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The site-packages of an empty environment that is the active one."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "venv"))
    return next((tmp_path / "venv").glob("lib/*/site-packages"))


def install(site, name, *requires, files=None, version="1.0"):
    files = files or {f"{name}.py": "def cost(): return 10\n"}
    about = f"{name}-{version}.dist-info"
    metadata = f"Name: {name}\nVersion: {version}\n" + "".join(
        f"Requires-Dist: {line}\n" for line in requires
    )
    listed = {f"{about}/METADATA": metadata, f"{about}/RECORD": "".join(f"{path},,\n" for path in files)}
    for path, text in (files | listed).items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_text(text)
    return site / about


def pins_between(project, before, after):
    commits = [project.commit(before), project.commit(after)]
    return changed_pins(Diff(project.repo, *commits), find(CONFIG, project.root), CONFIG)


def values(answer):
    value = answer.rows[COST]["metrics"]["value"]
    return value["base"], value["head"]


LOCKED = '[[package]]\nname = "dep"\nversion = "1.0"\n'
NEEDS = '[project]\nname = "x"\ndependencies = [{}]\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", LOCKED + 'source = { git = "URL?branch=main#REV" }'),
        (
            "poetry.lock",
            LOCKED + 'source = { type = "git", url = "URL", reference = "a", resolved_reference = "REV" }',
        ),
        ("pdm.lock", LOCKED + 'git = "URL"\nref = "main"\nrevision = "REV"\neditable = true'),
        ("pylock.toml", '[[packages]]\nname = "dep"\nvcs = { type = "git", url = "URL", commit-id = "REV" }'),
        ("Pipfile.lock", '{"default": {"dep": {"git": "git+URL", "ref": "REV", "version": "==1.0"}}}'),
        ("Pipfile", '[packages]\ndep = { git = "URL", ref = "REV" }'),
        ("requirements.txt", "dep @ git+URL@REV"),
        ("requirements-dev.txt", "-e git+URL@REV#egg=dep"),
        ("requirements-dev.txt", "git+URL@REV"),
        ("pyproject.toml", NEEDS.format('"dep @ git+URL@REV"')),
        (
            "pyproject.toml",
            NEEDS.format('"dep>=1"') + '[tool.uv.sources]\ndep = { git = "URL", rev = "REV" }',
        ),
        ("pyproject.toml", '[tool.poetry.dependencies]\ndep = { git = "URL", rev = "REV" }'),
    ],
)
def test_the_commit_of_a_git_dependency_is_read_from_each_kind_of_file(project, site, name, text):
    install(site, "dep")
    commits = "a" * 40, "b" * 40
    change = pins_between(
        project, *({name: text.replace("URL", URL).replace("REV", each)} for each in commits)
    )
    for pins, commit in zip((change.base, change.head), commits, strict=True):
        [line] = pins.requirements
        assert line.removesuffix("#egg=dep").endswith(f"git+{URL}@{commit}")
        assert not line.startswith("-")


def test_a_locked_commit_goes_before_the_branch_that_it_was_taken_from(project, site):
    install(site, "dep")
    sides = (
        {
            "pyproject.toml": NEEDS.format(f'"dep @ git+{URL}@{branch}"'),
            "uv.lock": LOCKED + f'source = {{ git = "{URL}?subdirectory=sub&rev={branch}#{branch * 40}" }}',
        }
        for branch in "ab"
    )
    [line] = pins_between(project, *sides).head.requirements
    assert line.endswith(f"git+{URL}@{'b' * 40}#subdirectory=sub")


def test_each_side_gets_its_own_commit_of_a_git_dependency(counted, site, tmp_path):
    install(site, "dep")
    dep = Project(tmp_path / "dep")
    backend = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    dep.commit({"pyproject.toml": backend, "backend.py": BACKEND})
    counted.commit({"lib.py": "import dep\ndef cost(): return dep.cost()\n"})
    for cost in (11, 22):
        commit = dep.commit({"dep.py": f"def cost(): return {cost}\n"})
        counted.commit({"uv.lock": LOCKED + f'source = {{ git = "{dep.root.as_uri()}#{commit}" }}'})
    assert values(counted.check(env={"PIP_NO_INDEX": "1"})) == (11, 22)


@pytest.mark.parametrize(
    "listed",
    [
        LOCKED + 'groups = ["main"]\n',
        '[[package]]\nname = "x"\nsource = { editable = "." }\ndependencies = [{ name = "dep" }]\n' + LOCKED,
    ],
)
def test_what_only_one_lock_file_needs_is_installed_for_its_side(project, site, listed):
    tool = '[[package]]\nname = "ruff"\nversion = "1"\n'
    change = pins_between(project, {"uv.lock": listed + tool}, {"uv.lock": "package = []"})
    assert (change.base.requirements, change.head.requirements) == (["dep==1.0"], [])


def needing(*names):
    return {"pyproject.toml": NEEDS.format(json.dumps(names)[1:-1])}


@pytest.mark.parametrize(
    ("before", "after", "hidden", "visible"),
    [
        (needing("dep"), needing(), "dep", ""),
        (needing("outer[fast]"), needing("outer"), "dep", ""),
        (needing("brings"), needing(), "brings brought", ""),
        (needing("brings", "brought"), needing("brings"), "", ""),
        (needing("dep", "outer[fast]"), needing("outer[fast]"), "", ""),
        (needing("dep"), needing() | {"requirements.txt": "-r more.list", "more.list": "dep"}, "", ""),
        (
            needing("dep"),
            needing() | {"constraints.txt": "dep<2", "examples/requirements.txt": "dep"},
            "dep",
            "",
        ),
        (needing("spaced"), needing(), "space/one spaced", ""),
        (needing("dep"), needing() | {"requirements-dev.txt": "dep"}, "", "dep"),
        (needing("brought"), needing(), "", "brought"),
        (needing("editable"), needing(), "", "editable"),
        (needing("dep"), needing() | {"benchmarks/b.py": "import dep\n"}, "", "dep"),
        (needing("dep"), needing() | {"setup.py": "setup(install_requires=computed())"}, "", "dep"),
    ],
)
def test_what_head_drops_is_hidden_from_it_or_else_noted(project, site, before, after, hidden, visible):
    install(site, "x", "dep")
    install(site, "dep")
    install(site, "outer", 'dep; extra == "fast"')
    install(site, "brings", "brought")
    install(site, "brought")
    install(site, "spaced", files={"space/one/__init__.py": ""})
    install(site, "neighbour", files={"space/two/__init__.py": ""})
    install(site, "editable", files={"editable.pth": "/nowhere\n"})
    found = pins_between(project, before, after).head.undeclared
    places = {path.removeprefix(f"{site}/").removesuffix("-1.0.dist-info") for path in found.hidden}
    assert (places, set(found.visible)) == (set(hidden.split()), set(visible.split()))


@pytest.fixture
def accelerated(counted, site, tmp_path, monkeypatch):
    """A project that is faster with a package, which is installed and of which pip finds a wheel."""
    install(site, "dep")
    monkeypatch.chdir(site)
    backend = {}
    exec(BACKEND, backend)
    backend["build_wheel"](tmp_path)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    counted.commit({"lib.py": OPTIONAL})
    return counted


def test_a_dropped_dependency_cannot_be_imported_at_head(accelerated):
    accelerated.commit(needing("dep"))
    accelerated.commit(needing())
    assert values(accelerated.check()) == (10, 20)


def test_a_dependency_that_base_lacked_cannot_be_found_there_in_any_way(accelerated):
    lib = """
        import importlib.metadata, importlib.util, subprocess, sys
        def cost():
            in_child = not subprocess.run([sys.executable, "-c", "import dep"]).returncode
            names = [each.metadata["Name"] for each in importlib.metadata.distributions()]
            return 1 + in_child + ("dep" in names) + bool(importlib.util.find_spec("dep"))
        """
    accelerated.commit(needing() | {"lib.py": lib})
    accelerated.commit(needing("dep"))
    assert values(accelerated.check()) == (1, 4)


def test_a_dropped_dependency_that_stays_importable_is_not_called_unchanged(accelerated, site):
    install(site, "stranger", "dep")
    accelerated.commit(needing("dep"))
    accelerated.commit(needing())
    row = accelerated.check().rows[COST]
    assert row["outcome"] == "inconclusive"
    assert "head could import dep" in row["notes"][0]


GENERATED = "# file generated by setuptools-scm\n__version__ = version = '{0}'\ncommit_id = '{0}'\n"


@pytest.mark.parametrize(
    ("name", "origin", "is_own"),
    [
        ("x", None, True),
        ("renamed", ("", False), True),
        ("member", ("packages/member", True), True),
        ("copied", ("vendor/copied", False), False),
        ("dep", None, False),
    ],
)
def test_only_the_version_of_the_project_itself_is_left_out_of_the_key(project, site, name, origin, is_own):
    project.commit(needing())
    keys = set()
    for version in ("0.1.dev1+gabc", "0.1.dev2+gdef"):
        about = install(site, name, version=version)
        if origin:
            direct = {"url": (project.root / origin[0]).as_uri(), "dir_info": {"editable": origin[1]}}
            (about / "direct_url.json").write_text(json.dumps(direct))
        python = inspect(str(site.parents[2] / "bin/python"), project.root, {})
        keys.add(profile_keys.environment(CONFIG, "s", python, project.root))
        shutil.rmtree(about)
    assert (len(keys) == 1) == is_own


@pytest.mark.parametrize(
    ("name", "text", "is_version"),
    [
        ("_version.py", '__version__ = "{}"\n', True),
        ("_meta.py", GENERATED, True),
        ("VERSION", "{}\n", True),
        ("_version.py", '__version__ = "1"\nMODE = "{}"\n', False),
        ("settings.py", 'VERSION = "{}"\n', False),
    ],
)
def test_a_generated_version_among_the_inputs_is_left_out_of_the_key(project, name, text, is_version):
    config, keys = replace(CONFIG, inputs=[name]), set()
    for version in ("0.1.dev1+gabc", "0.1.dev22+gdef"):
        project.write({name: text.format(version)})
        keys.add(profile_keys.environment(config, "s", find(config, project.root), project.root))
    assert (len(keys) == 1) == is_version


def test_profiles_that_were_stored_with_the_own_version_in_their_key_are_found(counted, site):
    install(site, "x")
    counted.commit(needing())
    counted.run("profile")
    cache = Cache(counted.repo, Config().store)
    [snapshot] = cache.snapshots("s")
    older = replace(snapshot, environment=digest([["x-1.0.dist-info"], []]))
    counted.git("update-ref", "-d", cache.ref.ref)
    cache = Cache(counted.repo, Config().store)
    cache.ref.update(cache.saving([older]), "As the release keyed it")
    counted.commit({"README.md": "More."})
    assert not counted.plan().selected
