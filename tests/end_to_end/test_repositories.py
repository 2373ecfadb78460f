"""Repositories as they really are."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.counted import COST, LIB, values
from testbed.projects import ASV, COUNTED, costing
from testbed.warm import Quick

from perfgate.git import Repository
from perfgate.git.checkout import check_out
from perfgate.git.revisions import resolve, work_tree

READS = LIB.format("int(open({!r}).read())")


def cloned(project, *options):
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", *options, project.root.as_uri(), project.root.with_name("clone"))
    return Quick(project.root.with_name("clone"))


def checked_out(project, target, name="HEAD"):
    head = resolve(project.repo, name)
    return check_out(project.repo, head.commit, head.tree, target)


def test_a_shallow_clone_says_how_to_get_its_base_and_then_works(counted):
    counted.commit({"notes.md": ""})
    counted.commit(costing(20))
    clone = cloned(counted, "--depth=1")
    answer = clone.check()
    assert (answer.code, "git fetch --unshallow" in answer["error"]) == (2, True)
    clone.git("fetch", "-q", "--deepen=1")
    assert values(clone.check()) == (10, 20)


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_fetches_in_bulk(counted, tmp_path, kind):
    for cost in (10, 20):
        counted.commit({f"m{n}/a.py": f"A = {cost}, {n}" for n in range(30)} | costing(cost))
    counted.commit({f"m{n}/a.py": f"A = {n}" for n in range(30)})
    clone, trace = cloned(counted, f"--filter={kind}"), tmp_path / "trace"
    answer = clone.json("check", "--base", "HEAD~2", "--head", "HEAD~1", env={"GIT_TRACE": str(trace)})
    assert values(answer) == (10, 20)
    assert 0 < trace.read_text().count("built-in: git fetch") <= 8


def test_a_partial_clone_is_searched_with_one_fetch_and_names_a_remote_that_is_gone(counted, tmp_path):
    counted.commit({f"a{n}.c": f"int a{n};" for n in range(9)})
    clone, trace = cloned(counted, "--filter=blob:none", "--no-checkout"), tmp_path / "trace"
    assert Repository(clone.root, {"GIT_TRACE": str(trace)}).grep("HEAD", "a[12];", "*.c") == ["a1.c", "a2.c"]
    assert trace.read_text().count("built-in: git fetch") == 1
    clone.git("remote", "set-url", "origin", tmp_path / "gone")
    assert "partial clone" in clone.check()["error"]


def test_a_submodule_that_is_not_initialised_is_fetched_and_its_bump_selects(counted, tmp_path):
    vendored = Quick(tmp_path / "vendored")
    vendored.commit({"price.txt": "10"})
    counted.git("submodule", "add", vendored.root, "my data")
    lib = "import os\n" + LIB.format("int(open('my data/price.txt').read()) if os.listdir('my data') else 1")
    counted.commit({"lib.py": lib})
    vendored.commit({"price.txt": "20"})
    counted.git("submodule", "update", "-q", "--remote")
    counted.commit({})
    clone = cloned(counted)
    answer = clone.check()
    assert (values(answer), "my data" in answer.rows[COST]["reasons"][0]) == ((10, 20), True)
    assert not list((clone.root / "my data").iterdir())
    shutil.rmtree(vendored.root)
    answer = clone.check()
    assert (answer["verdict"], "git submodule update" in answer["warnings"][0]) == ("inconclusive", True)


def pointer(content):
    name = hashlib.sha256(content).hexdigest()
    return name, f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize {len(content)}\n"


def test_an_lfs_pointer_is_never_measured(counted):
    contents = b"x" * 10, b"x" * 20
    files = {".gitattributes": "*.bin filter=lfs -text\n", "unused.bin": pointer(b"video")[1]}
    counted.commit(
        files | {"lib.py": LIB.format("len(open('a.bin').read())"), "a.bin": pointer(contents[0])[1]}
    )
    counted.commit({"a.bin": pointer(contents[1])[1]})
    answer = counted.check()
    assert (answer.code, "opened a.bin" in answer["error"], "git lfs fetch" in answer["error"]) == (
        2,
        True,
        True,
    )
    for content in contents:
        name = pointer(content)[0]
        counted.write({f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}": content})
    assert values(counted.check()) == (10, 20)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_git_lfs_fetches_the_files_of_each_side(counted):
    counted.git("lfs", "install")
    counted.commit(
        {".gitattributes": "*.bin filter=lfs -text\n", "lib.py": READS.format("a.bin"), "a.bin": "10"}
    )
    counted.commit({"a.bin": "20"})
    clone = cloned(counted)
    assert values(clone.check()) == (10, 20)
    assert clone.git("status", "--porcelain", "--ignored") == ""


def test_symlinks_of_every_kind(counted, tmp_path):
    (tmp_path / "outside").write_text("1")
    (counted.root / "perfgate.toml").unlink()
    links = {
        "perfgate.toml": "ci/gate.toml",
        "current": "data",
        "price": "current/price",
        "absolute": counted.root / "data/price",
        "outside": "../outside",
        "dangling": "nowhere",
        "loop": "loop",
        "benchmarks/up": "..",
        "corpus/loop": ".",
        "corpus/dangling": "nowhere",
    }
    lib = LIB.format("sum(int(open(name).read()) for name in ('price', 'absolute', 'outside', 'corpus/n'))")
    config = 'inputs = ["corpus"]' + ASV
    counted.write({"ci/gate.toml": config, "data/price": "10", ".gitignore": "corpus", "corpus/n": "2"})
    for name, target in links.items():
        (counted.root / name).symlink_to(target)
    counted.commit({"lib.py": lib})
    counted.commit({"data/price": "20"})
    assert values(counted.check()) == (23, 43)
    (counted.root / "current").unlink()
    (counted.root / "current").symlink_to("other")
    counted.commit({"other/price": "30"})
    assert counted.plan().selected == {COST}


def test_a_sparse_linked_work_tree_is_measured_whole_and_shares_the_store(counted):
    counted.commit({"lib.py": READS.format("data/price"), "data/price": "10"})
    counted.git("worktree", "add", "-q", "-b", "feature", counted.root.with_name("linked"))
    linked = Quick(counted.root.with_name("linked"))
    linked.git("sparse-checkout", "set", "--sparse-index", "benchmarks")
    linked.write({"lib.py": READS.format("data/price").replace("int", "2 * int"), "new/notes.md": ""})
    assert values(linked.json("check")) == (10, 20)
    assert not (linked.root / "data").exists()
    assert counted.repo.lookup("refs/perfgate/profiles")


PACKAGE = {
    "py pkg/pyproject.toml": '[project]\nname = "lib"\n',
    "py pkg/src/lib.py": COUNTED["lib.py"],
    "py pkg/benchmarks/b.py": COUNTED["benchmarks/b.py"],
    "other/benchmarks/c.py": "def time_c(): pass",
}
SLOWER = {"py pkg/src/lib.py": costing(20)["lib.py"]}


def test_a_project_in_a_sub_folder(project):
    project.commit(PACKAGE)
    inside = Quick(project.root)
    inside.root = project.root / "py pkg"
    assert inside.run("init").returncode == 0
    assert "--editable './py pkg'" in (project.root / ".github/workflows/perfgate.yml").read_text()
    (project.root / "perfgate.toml").rename(inside.root / "perfgate.toml")
    project.commit({})
    project.commit(SLOWER)
    assert inside.check().outcomes == {"asv/b.track_cost": "regressed"}


def test_the_action_finds_a_clone_and_a_project_in_sub_folders(hosted):
    config = ASV.replace('"benchmarks"', '"py pkg/benchmarks"')
    hosted.push(dict.fromkeys(COUNTED) | PACKAGE | {"py pkg/perfgate.toml": config})
    event = hosted.pull_request(SLOWER)
    clone = hosted.clone(event.sha)
    env = {"GITHUB_WORKSPACE": str(clone.root.parent)}
    assert "working-directory" in hosted.run(event, clone=clone, env=env).summary
    job = hosted.run(event, clone=clone, env=env, working_directory="work/py pkg")
    assert (job.result, "file=py pkg/src/lib.py,line=2" in job.log) == ((1, "fail"), True)


def test_odd_names_of_files_of_the_repository_and_of_tmpdir(tmp_path):
    odd = "a 'b' \"é\"\n$c\\"
    project = Quick(tmp_path / odd)
    (temporary := project.root / f"tmp {odd}").mkdir()
    data, latin = f"{odd}/{odd}", os.fsdecode(b"caf\xe9")
    lib = "import importlib\n" + LIB.format(
        f"importlib.import_module({odd!r}).f() + len(open({latin!r}).read())"
    )
    project.commit(COUNTED | {"lib.py": lib, f"{odd}.py": f"def f():\n    return {READS.format(data)[23:]}"})
    project.commit({data: "10", latin: ""})
    project.write({data: "20"})
    env = {"TMPDIR": str(temporary)}
    assert values(project.json("check", "--base", "HEAD", env=env)) == (10, 20)
    for change in ({latin: "x"}, {f"{odd}.py": "def f():\n    return 1"}):
        project.write({data: "10", latin: ""} | change)
        assert project.json("plan", "--base", "HEAD", env=env).selected == {COST}
    (colon := tmp_path / "a:b").mkdir()
    assert "Set TMPDIR" in project.json("check", "--base", "HEAD", env={"TMPDIR": str(colon)})["error"]


def test_line_endings_are_the_work_trees_and_no_change(counted, tmp_path):
    counted.commit({".gitattributes": "*.sh text eol=lf\n", "run.sh": "true\n"})
    clone = cloned(counted, "--config=core.autocrlf=true", "--config=core.safecrlf=true")
    assert not work_tree(clone.repo).uncommitted
    checked_out(clone, tmp_path / "side")
    assert [b"\r" in (tmp_path / "side" / name).read_bytes() for name in ("lib.py", "run.sh")] == [
        True,
        False,
    ]
    clone.write({"lib.py": COUNTED["lib.py"].replace("return 1\n", "return 2\n")})
    assert clone.json("check").outcomes == {COST: "skipped"}
    clone.write({"lib.py": costing(20)["lib.py"].replace("\n", "\r\n").encode()})
    assert "cost (lib.py:2) changed" in clone.json("plan").rows[COST]["reasons"][0]


def test_a_sha256_repository_of_a_user_with_unusual_settings(tmp_path):
    subprocess.run(["git", "init", "-qb", "main", "--object-format=sha256", tmp_path / "p"], check=True)
    project, trap = Quick(tmp_path / "p"), tmp_path / "hooks/trap"
    project.commit(COUNTED | {"perfgate.toml": 'build = "git describe --always"' + ASV, "é.go": "func a()"})
    trap.parent.mkdir()
    trap.write_text(f"#!/bin/sh\necho $0 >>{tmp_path}/ran\nexit 1\n")
    trap.chmod(0o755)
    for hook in ("reference-transaction", "post-index-change", "post-checkout", "pre-commit"):
        trap.with_name(hook).symlink_to(trap)
    Path(os.environ["GIT_CONFIG_GLOBAL"]).write_text(
        f"[core]\nhooksPath = {trap.parent}\nfsmonitor = {trap}\npager = {trap}\nquotePath = false\n"
        f"splitIndex\nabbrev = 5\n[user]\nuseConfigOnly\n[commit]\ngpgSign\n[gpg]\nprogram = {trap}\n"
        f"[diff]\nnoprefix\nexternal = {trap}\nrenames = copies\n[color]\nui = always\n[log]\nshowSignature\n"
        "[grep]\nlineNumber\npatternType = fixed\n[i18n]\nlogOutputEncoding = UTF-16\n"
    )
    project.write(costing(20))
    answer = project.json("check")
    assert (values(answer), answer["warnings"], len(answer["head"]["commit"])) == ((10, 20), [], 64)
    assert project.repo.grep("HEAD", "^func (a|b)") == ["é.go"]
    assert not (tmp_path / "ran").exists()
    assert not list(project.root.glob(".git/sharedindex*"))


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_the_action_shares_its_store_from_shallow_partial_clones(hosted, kind):
    for cost, result in (("5 + 5", (0, "pass")), (20, (1, "fail"))):
        event = hosted.push(costing(cost))
        clone = Quick(hosted.folder / f"job {cost}/work")
        clone.git("remote", "add", "origin", hosted.remote.as_uri())
        clone.git("fetch", "-q", "--depth=1", f"--filter={kind}", "origin", event.sha)
        clone.git("checkout", "-q", event.sha)
        job = hosted.run(event, clone=clone)
        assert (job.result, job.report["warnings"]) == (result, [])
    assert len(hosted.stored()[1]) == 2
