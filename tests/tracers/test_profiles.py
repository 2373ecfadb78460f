import glob
import os
import shutil
import subprocess
from functools import cache

import pytest
from testbed.projects import ASV

from perfgate.tracers.python.spawned_programs import untraced

LIB = """
import multiprocessing, subprocess, sys, threading

def in_thread(): return 1
def in_fork(_): return 2
def in_spawn(): return 3
def in_child(): return 4
def never(): return 5

def loop():
    total = 0
    for number in range(1000):
        total += number
    return total

def work():
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.map(in_fork, [0])
    process = multiprocessing.get_context("spawn").Process(target=in_spawn)
    process.start()
    process.join()
    subprocess.run([sys.executable, "-c", "import lib; lib.in_child()"], check=True)
    open("data.txt").close()
"""
PROJECT = {
    "lib.py": LIB,
    "data.txt": "",
    "script.py": "import lib\nif __name__ == '__main__':\n    lib.work()\n",
    "benchmarks/b.py": "import lib\ndef time_work(): lib.work()\ndef time_loop(): lib.loop()\n",
    "perfgate.toml": ASV + '[benchmarks.script]\ncommand = "python script.py"\n',
}


@cache
def find_python(version):
    folders = os.environ.get("PERFGATE_TEST_PYTHONS", "").split(os.pathsep)
    folders += glob.glob(os.path.expanduser(f"~/.pyenv/versions/{version}.*/bin"))
    candidates = [f"{folder}/python{version}" for folder in folders] + [f"python{version}"]
    for path in filter(None, map(shutil.which, candidates)):
        if subprocess.run([path, "-c", ""], capture_output=True).returncode == 0:
            return path
    return None


def python_or_skip(version):
    return find_python(version) or pytest.skip(f"Python {version} is not installed")


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"])
def test_every_python_is_traced_through_threads_and_children(project, version):
    config = f'python = "{python_or_skip(version)}"\n' + PROJECT["perfgate.toml"]
    project.commit(PROJECT | {"perfgate.toml": config})
    answer = project.json("profile")
    assert answer.code == 0, answer
    assert f"-{version}." in answer["interpreter"]
    for name in ("s/b.time_work", "script"):
        reached = {each["name"] for each in answer.rows[name]["functions"] if each["path"] == "lib.py"}
        assert reached == {"<module>", "work", "in_thread", "in_fork", "in_spawn", "in_child"}
        assert (answer.rows[name]["opened"], answer.rows[name]["gaps"]) == (["data.txt"], [])
    assert answer.rows["s/b.time_loop"]["work"] == 2004


NEWER = """
type Pair[T] = tuple[T, T]
class Box[T = int]:
    def get(self): return f"{"a" + "b"}"
def first[T](items: list[T]) -> T:
    if not items:
        return 111
    return items[0]
def unused[T](): return 222
"""


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        ("222", "2", "skip"),
        ("111", "1", "skip"),
        ('"b"', '"c"', "skip"),
        ("items[0]", "items[-1]", "measure"),
        ("T = int", "T = str", "screen"),
        ("tuple[T, T]", "list[T]", "screen"),
        ("return 222", "return (", "measure"),
    ],
)
def test_syntax_newer_than_perfgates_python_is_parsed_by_the_projects(project, old, new, path):
    config = f'python = "{python_or_skip("3.13")}"' + ASV
    suite = "import lib\ndef time_first(): lib.first([1])\n"
    project.commit({"perfgate.toml": config, "lib.py": NEWER, "benchmarks/b.py": suite})
    project.run("profile")
    project.commit({"lib.py": NEWER.replace(old, new)})
    assert project.plan().rows["s/b.time_first"]["path"] == path


def test_the_oldest_python_is_measured_too(counted):
    counted.commit({"perfgate.toml": f'python = "{python_or_skip("3.9")}"' + ASV})
    counted.commit({"lib.py": "def cost():\n    return 20\n"})
    assert counted.check().outcomes == {"s/b.track_cost": "regressed"}


def test_the_interpreter_keys_the_profiles(counted, tmp_path):
    counted.run("profile")
    counted.commit({"README.md": "words"})
    subprocess.run([python_or_skip("3.9"), "-m", "venv", "--without-pip", tmp_path / "old"], check=True)
    plan = counted.json("plan", "--base", "HEAD~1", env={"VIRTUAL_ENV": str(tmp_path / "old")})
    assert "not cpython-3.9" in plan.rows["s"]["reasons"][0]


def test_time_is_shared_out_to_where_it_is_spent(project):
    lib = "import time\ndef waits():\n    time.sleep(0.3)\n"
    lib += "def counts():\n    for _ in range(50):\n        pass\n"
    suite = "import lib\ndef time_it():\n    lib.waits()\n    lib.counts()\n"
    project.commit({"perfgate.toml": ASV, "lib.py": lib, "benchmarks/b.py": suite})
    functions = project.json("profile").rows["s/b.time_it"]["functions"]
    assert functions[0]["name"] == "waits"
    assert max(functions, key=lambda each: each["work"])["name"] == "counts"


@pytest.mark.parametrize(
    ("code", "gap"),
    [
        ("sys.settrace(None)", "tracer"),
        ("subprocess.run([sys.executable, '-I', '-c', 'pass'])", "ignores PYTHONPATH"),
        ("subprocess.run([sys.executable, '-c', 'import os; os.kill(os.getpid(), 9)'])", "without a trace"),
        ("subprocess.run(['ls'])", "it runs ls"),
    ],
)
def test_what_defeats_the_tracer_is_recorded(project, code, gap):
    project.commit(
        {"perfgate.toml": ASV, "benchmarks/b.py": f"import subprocess, sys\ndef time_it():\n    {code}\n"}
    )
    assert gap in " ".join(project.json("profile").rows["s/b.time_it"]["gaps"])


@pytest.mark.parametrize(
    ("command", "traced", "unseen"),
    [
        ("A=1 python x.py > out", ["x.py"], set()),
        ("cd bench && python x.py; sleep 1", ["x.py"], set()),
        ("mytool --fast", ["/venv/bin/mytool"], set()),
        ("python x.py | sort", ["x.py"], {"sort"}),
        ("python $(which x)", ["x"], {"sh"}),
        ("make bench", ["x.py"], {"make"}),
    ],
)
def test_programs_in_a_shell_command(command, traced, unseen):
    assert untraced([["sh", "-c", command]], traced) == unseen


def test_the_users_sitecustomize_still_runs(counted):
    custom = "import builtins\nbuiltins.PRICE = 7\n"
    counted.commit({"sitecustomize.py": custom, "lib.py": "def cost():\n    return PRICE\n"})
    assert counted.check().rows["s/b.track_cost"]["metrics"]["value"]["head"] == 7


def test_generated_code_is_charged_to_its_generator(project):
    lib = """
        def generate():
            namespace = {}
            exec("def made():\\n for _ in range(50):\\n  pass", namespace)
            return namespace["made"]
        made = generate()
        """
    project.commit(
        {"perfgate.toml": ASV, "lib.py": lib, "benchmarks/b.py": "import lib\ndef time_it(): lib.made()"}
    )
    functions = project.json("profile").rows["s/b.time_it"]["functions"]
    assert {each["name"]: each["work"] for each in functions}["generate"] == 101
