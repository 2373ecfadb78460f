"""Nothing passes unseen, and nothing is left behind."""

import signal
import time

import pytest
from testbed.projects import ASV, COUNTED, Project, costing, is_alive

COST = "s/b.track_cost"
COMMAND = "[benchmarks.a]\ncommand = \"python -c 'import lib; lib.cost()'\"\n"
SUITE = COUNTED["benchmarks/b.py"]


@pytest.mark.parametrize("table", [ASV, COMMAND], ids=["asv", "command"])
@pytest.mark.parametrize(
    ("body", "note"),
    [
        ("raise ValueError", "at head it"),
        ("os.kill(os.getpid(), 11)", "signal 11"),
        ("time.sleep(99)", "timed out"),
    ],
)
def test_trouble_at_head_never_passes_and_shows_its_output(counted, table, body, note):
    counted.commit({"perfgate.toml": "timeout = 2\n" + table})
    counted.commit(
        {"lib.py": f"import os, time\ndef cost():\n    print('last words', flush=True)\n    {body}\n"}
    )
    answer = counted.check()
    [row] = answer.rows.values()
    assert (answer.code, answer["verdict"], row["outcome"]) == (2, "error", "error")
    assert note in row["notes"][0]
    assert "last words" in row["output"] and "/probe/" not in row["output"]


@pytest.mark.parametrize(
    "broken", ["def cost(:\n", "def cost():\n    raise ValueError\n", "raise SystemExit(0)"]
)
def test_what_is_broken_fails_and_does_not_block_its_fix(counted, broken):
    counted.commit({"lib.py": broken})
    assert counted.check().outcomes == {COST: "error"}
    counted.commit({"README.md": "still broken"})
    assert counted.check().code == 2
    counted.commit(costing(10))
    answer = counted.check()
    assert (answer.code, answer.outcomes) == (0, {COST: "new"})
    assert "at base" in answer.rows[COST]["notes"][0]


def test_a_failed_build_at_head_shows_its_output(counted):
    counted.commit({"perfgate.toml": 'build = "echo no compiler; exit 3"' + ASV})
    answer = counted.check()
    assert answer.code == 2
    assert "no compiler" in answer.rows[COST]["output"]
    counted.commit({"perfgate.toml": ASV})
    assert counted.check().code == 0


def test_a_skip_at_head_only_does_not_pass(counted):
    skipping = SUITE + "def setup():\n    raise NotImplementedError('no data')\n"
    counted.commit({"benchmarks/b.py": skipping})
    answer = counted.check()
    assert (answer.code, answer.rows[COST]["notes"]) == (2, ["its harness skips it at head only: no data"])
    counted.commit(costing(20))
    answer = counted.check("--all")
    assert (answer["verdict"], answer.rows[COST]["harness_skipped"]) == ("inconclusive", True)


def test_new_and_removed_benchmarks_are_listed(counted):
    counted.commit({"benchmarks/b.py": SUITE.replace("track_cost", "track_price")})
    answer = counted.check()
    assert answer.outcomes == {COST: "removed", "s/b.track_price": "new"}
    assert "removes 1 benchmark" in answer["notices"][0]


@pytest.mark.parametrize(
    ("change", "outcome", "note"),
    [
        ({"benchmarks/b.py": SUITE.replace("cost()\n", "cost() * 3\n")}, "unchanged", "base's version"),
        (
            {"benchmarks/b.py": SUITE.replace("cost()\n", "cost() / 2\n"), **costing(20)},
            "regressed",
            "base's",
        ),
        (
            {
                "benchmarks/b.py": SUITE.replace("lib.cost()", "lib.idle()"),
                "lib.py": "def idle():\n    return 2\n",
            },
            "regressed",
            "head's version",
        ),
        (
            {
                "benchmarks/b.py": SUITE.replace("lib.cost", "lib.price"),
                "lib.py": "def price():\n    return 10\n",
            },
            "inconclusive",
            "neither version",
        ),
    ],
)
def test_an_edited_benchmark_is_compared_like_for_like(counted, change, outcome, note):
    counted.commit(change)
    row = counted.check().rows[COST]
    assert (row["outcome"], row["edited"]) == (outcome, True)
    assert note in row["notes"][0]


def test_an_edited_benchmark_script_is_compared_like_for_like(counted):
    script = "import lib\ndata = b'x' * lib.cost() * {}\n"
    config = 'metrics = ["memory"]\n[benchmarks.a]\ncommand = "python bench/a.py"'
    counted.commit({"perfgate.toml": config, "bench/a.py": script.format(1)})
    counted.commit({"bench/a.py": script.format(5_000_000)})
    row = counted.check().rows["a"]
    assert (row["outcome"], row["edited"]) == ("unchanged", True)


def test_adding_a_benchmark_does_not_flag_its_neighbours(counted):
    counted.commit({"benchmarks/b.py": SUITE + "def track_idle():\n    return lib.idle()\n"})
    assert not counted.check().rows[COST]["edited"]


def wait_for(path):
    for _ in range(6000):
        if path.exists() and path.read_text().endswith("\n"):
            return [int(pid) for pid in path.read_text().split()]
        time.sleep(0.01)
    raise AssertionError(f"{path} never appeared")


@pytest.mark.parametrize("table", [ASV, COMMAND], ids=["asv", "command"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_check_leaves_nothing_behind(counted, tmp_path, table, number):
    counted.commit({"perfgate.toml": table})
    lib = f"""
        import os, subprocess, time
        def cost():
            daemon = subprocess.Popen(["sleep", "99"], start_new_session=True)
            with open({str(tmp_path / "pids")!r}, "w") as file:
                print(os.getpid(), daemon.pid, file=file)
            time.sleep(99)
        """
    counted.commit({"lib.py": lib})
    with counted.start("check", "--base", "HEAD~1") as process:
        pids = wait_for(tmp_path / "pids")
        process.send_signal(number)
        _, said = process.communicate(timeout=60)
    if number == signal.SIGKILL:
        counted.json("check", "--base", "HEAD~2", "--head", "HEAD~2")
    else:
        assert (process.returncode, said.strip()) == (2, "perfgate error: Interrupted.")
    assert not any(map(is_alive, pids))
    assert not list((tmp_path / "tmp").iterdir())
    assert len(counted.git("worktree", "list").splitlines()) == 1


def test_an_unknown_revision(counted):
    answer = counted.json("check", "--base", "nope")
    assert (answer.code, answer["verdict"]) == (2, "error")
    assert "Unknown revision 'nope'" in answer.stderr


def test_no_repository_no_commits_no_config_and_no_benchmarks(tmp_path):
    project = Project(tmp_path / "empty")
    assert "no commits" in project.json("check")["error"]
    project.commit({"a.md": ""})
    assert "perfgate init" in project.json("check")["error"]
    project.write({"perfgate.toml": ASV})
    assert "No benchmarks found" in project.json("check")["error"]
    (project.root / ".git").rename(project.root / "gone")
    assert (
        "not in a git repository"
        in project.json("check", env={"GIT_CEILING_DIRECTORIES": str(tmp_path)})["error"]
    )


@pytest.mark.parametrize("damage", ["garbled blob", "not a commit", "missing object", "garbled ref"])
def test_a_damaged_cache_is_rebuilt(counted, damage):
    counted.run("profile")
    counted.commit({"README.md": "words"})
    repo, ref = counted.repo, "refs/perfgate/profiles"
    if damage == "garbled blob":
        path, entry = next(iter(repo.files(repo.lookup(ref)).items()))
        tree = repo.edit_tree(repo.lookup(ref), {path: entry._replace(id=repo.write_blob(b"junk"))})
        counted.git("update-ref", ref, repo.commit(tree, "Damage", None))
    else:
        contents = {
            "not a commit": repo.write_blob(b"junk"),
            "missing object": "1" * 40,
            "garbled ref": "junk",
        }
        (counted.root / ".git" / ref).write_text(contents[damage] + "\n")
    assert counted.plan().selected == {"s"}
    assert counted.check().outcomes == {COST: "skipped"}
    assert counted.plan().selected == set()
