"""Times `perfgate plan` beside an import of lizard, and beside itself on a tenth of the input.

Usage: python benchmarks/plan_cost.py [start] [files] [benchmarks] [history]

The project is ten modules of the standard library, copied into a package, with 40 benchmarks that are really
profiled. The change edits a function in each module. Larger suites repeat those profiles under other names,
each with a data file of its own, so that no two are equal. The runs of a comparison alternate, and each
figure is the least wall time. It takes about a minute and a half.
"""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from perfgate.config import sources
from perfgate.git import Repository
from perfgate.model.profile import Reach
from perfgate.selection import profile_keys
from perfgate.store.cache import Cache
from perfgate.store.packing import pack

PERFGATE = str(Path(sys.executable).with_name("perfgate"))
STORE = "refs/perfgate"
# By module: a function to edit, and a call. Half of the calls run the edited function.
MODULES = {
    "base64": ("b85encode", "base64.b32decode(base64.b32encode(b'abc' * {n}))"),
    "calendar": ("formatweek", "calendar.TextCalendar().formatmonth(2000, {n})"),
    "configparser": ("_read", "configparser.ConfigParser().read_string('[a]\\nb = {n}')"),
    "fractions": ("limit_denominator", "fractions.Fraction('1/3') + fractions.Fraction({n}, 7)"),
    "gettext": ("_expand_lang", "gettext.c2py('n != {n}')(2)"),
    "plistlib": ("write_dict", "plistlib.loads(plistlib.dumps(dict(a=[{n}, 'b'])))"),
    "pprint": ("_pprint_dict", "pprint.pformat([list(range(30))] * {n})"),
    "shlex": ("read_token", "shlex.split('a \"b c\" ' * {n})"),
    "string": ("safe_substitute", "string.Formatter().format('{{0:>{n}}}', 1)"),
    "textwrap": ("_wrap_chunks", "textwrap.fill('some words ' * 20, 10 * {n})"),
}
SUITE = '[benchmarks.s]\nharness = "asv"\npath = "benchmarks"\n'
COMMAND = '[benchmarks.{0}]\ncommand = "python script.py {0}"\n'


def run(root, *command, stdin=b""):
    return subprocess.run(command, cwd=root, input=stdin, stdout=subprocess.PIPE, check=True).stdout.decode()


def commit(root, *changes, ref="refs/heads/main"):
    """One commit for each dictionary of files. The work tree is left as it is."""
    parent = Repository(root).lookup(ref)
    stream = []
    for index, files in enumerate(changes):
        stream.append(
            f"commit {ref}\ncommitter b <b@example.invalid> {int(time.time())} +0000\ndata 0\n".encode()
        )
        stream.append(f"from {parent}\n".encode() if parent and not index else b"")
        for path, text in files.items():
            data = text if isinstance(text, bytes) else text.encode()
            stream.append(b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data))
    run(root, "git", "fast-import", "--quiet", stdin=b"".join(stream))


def library():
    return {f"lib/{name}.py": Path(importlib.util.find_spec(name).origin).read_text() for name in MODULES}


def edited():
    """A statement at the start of a function in each module, and a new import in one."""
    files = library()
    for name, (function, _) in MODULES.items():
        start = rf"(?s)(def {function}\(.*?\):\n)( +)"
        files[f"lib/{name}.py"], found = re.subn(
            start, r"\1\2len('new')\n\2", files[f"lib/{name}.py"], count=1
        )
        assert found, function
    files["lib/string.py"] += "\nfrom lib import unused\n"
    return files


def profiled(root):
    run(root.parent, "git", "init", "-q", "-b", "main", root)
    imports = f"from lib import {', '.join(MODULES)}\n"
    suite = [
        f"def time_{name}_{n}():\n    {call.format(n=n)}\n"
        for name, (_, call) in MODULES.items()
        for n in range(1, 5)
    ]
    files = {
        "lib/__init__.py": "",
        "lib/unused.py": "SIZE = 1\n",
        "benchmarks/b.py": "\n\n".join([imports, *suite]),
    }
    files["script.py"] = imports + "\n".join(call.format(n=1) for _, call in list(MODULES.values())[::2])
    commit(root, library() | files | {"perfgate.toml": SUITE + COMMAND.format("script")})
    run(root, "git", "reset", "-q", "--hard")
    run(root, PERFGATE, "profile", "HEAD")
    return root


def variant(origin, prepare=None, size=0):
    """A copy of the project that `prepare` has grown, with the change as its last commit."""
    root = Path(shutil.copytree(origin, tempfile.mkdtemp(dir=origin.parent), dirs_exist_ok=True))
    if prepare:
        prepare(root, size)
    commit(root, edited())
    run(root, "git", "reset", "-q", "--hard")
    return root


def restamp(root, change=lambda snapshots: snapshots):
    """Move the profiles to the last commit, which has changed nothing that they use."""
    repo = Repository(root)
    cache, at = Cache(repo, STORE), {"commit": repo.lookup("HEAD"), "tree": repo.lookup("HEAD^{tree}")}
    snapshots = change([replace(cache.snapshots(suite)[0], **at) for suite in ("s", "script")])
    repo.run("update-ref", "-d", cache.ref.ref)
    commit(root, cache.saving(snapshots)(cache.ref.folder()), ref=cache.ref.ref)


def add_files(place):
    def prepare(root, count):
        commit(root, {place(n): f"def f{n}(x):\n    return x + {n}\n" for n in range(count)})
        restamp(root)

    return prepare


def distinct(profile, number):
    return replace(profile, reach=profile.reach | Reach(opened={f"data/{number}.txt"}))


def add_parameters(root, count):
    def change(snapshots):
        suite, real = snapshots[0], list(snapshots[0].profiles.items())
        named = ((n, *real[n % len(real)]) for n in range(count))
        suite.profiles = {f"{name}({n})": distinct(profile, n) for n, name, profile in named}
        suite.inventory.modules = {name: profile.module for name, profile in suite.profiles.items()}
        return snapshots

    restamp(root, change)


def add_commands(root, count):
    names = [f"c{n}" for n in range(count)]
    text = "".join(map(COMMAND.format, names))
    commit(root, {"perfgate.toml": text})
    (root / "perfgate.toml").write_text(text)
    config = sources.from_path(root / "perfgate.toml")

    def change(snapshots):
        real = snapshots[1]
        return [
            replace(
                real,
                suite=name,
                recipe=profile_keys.recipe(config, name),
                inventory=replace(real.inventory, modules={name: ""}),
                profiles={name: distinct(real.profiles["script"], name)},
            )
            for name in names
        ]

    restamp(root, change)


def add_commits(root, count):
    commit(root, *({f"more/m{n % 50}.py": f"def f(x):\n    return x + {n}\n"} for n in range(count)))
    run(root, "git", "-c", "gc.writeCommitGraph=false", "gc", "-q")


def add_earlier_commits(root, count):
    add_commits(root, count)
    restamp(root)


def add_records(root, count):
    run(root, PERFGATE, "check", "--base", "HEAD", "--head", "HEAD")
    repo, ref = Repository(root), f"{STORE}/history"
    [record] = repo.blobs(entry.id for entry in repo.files(ref).values()).values()
    commit(root, *({f"runs/2000/{n % 12}/{n % 29}/{n}.json.gz": record} for n in range(count)), ref=ref)


def add_unmeasured_commits(root, count):
    """Every benchmark was measured on six commits, and on none of the later ones."""
    add_commits(root, count)
    log = run(root, "git", "log", "--format=%H %T").splitlines()[-6:]
    snapshots = [Cache(Repository(root), STORE).snapshots(suite)[0] for suite in ("s", "script")]
    measured = [[*line.split(), snapshots[0].interpreter, 1.0, 0.0] for line in log]
    ledger = {"version": 1, "benchmarks": {name: measured for each in snapshots for name in each.profiles}}
    commit(root, {"ledger.json.gz": pack(ledger)}, ref=f"{STORE}/profiles")


def plan(root, *options):
    return root, [PERFGATE, "plan", "--base", "HEAD~1", *options]


# A child's peak starts at its parent's size, so a small process stands between.
TIMER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(bool(status))
"""


def timed(root, command):
    """Seconds and peak bytes, without the help of an earlier plan's notes."""
    (root / ".git/perfgate/notes.json").unlink(missing_ok=True)
    *output, figures = run(root, sys.executable, "-S", "-c", TIMER, *command).splitlines()
    if "--json" in command:
        rows = json.loads(output[0])["benchmarks"]
        assert all(row["indicators"]["touched"] is not None for row in rows), "a profile did not hold"
        assert any(row["run"] for row in rows)
    return tuple(map(float, figures.split()))


def compare(title, target, small, large, repeats=3):
    runs = [(timed(*small), timed(*large)) for _ in range(repeats)]
    first, second = (min(each[side][0] for each in runs) for side in (0, 1))
    peak = max(each[1][1] for each in runs) / 1e6
    print(
        f"{title}: {second:.2f} s and {peak:.0f} MB against {first:.2f} s, "
        f"{second / first:.2f} times (target: {target})",
        flush=True,
    )


def start(origin):
    root = variant(origin)
    lizard = root, [sys.executable, "-c", "import lizard"]
    lines = sum(text.count("\n") for text in library().values())
    print(f"The change edits ten modules of {lines:,} lines in all.")
    compare("plan --json against importing lizard", 4, lizard, plan(root, "--head", "HEAD", "--json"), 5)
    compare("plan as text, work tree, against importing lizard", 4, lizard, plan(root), 5)


def files(origin):
    trees = {"flat": "more/m{}.py".format, "deep": lambda n: f"more/{'/'.join(f'{n:05}'[:4])}/m{n}.py"}
    for shape, place in trees.items():
        roots = [variant(origin, add_files(place), count) for count in (3_000, 30_000)]
        for root in roots:
            # git reads again every file that is as new as the index.
            os.utime(root / ".git/index", (time.time() + 2,) * 2)
        for head, options in (("a commit", ("--head", "HEAD")), ("the work tree", ())):
            title = f"30,000 files against 3,000, {shape}, head is {head}"
            compare(title, 1.5, *(plan(root, "--json", *options) for root in roots))


def benchmarks(origin):
    for kind, prepare in (("parameters", add_parameters), ("commands", add_commands)):
        plans = [plan(variant(origin, prepare, count), "--head", "HEAD", "--json") for count in (500, 5_000)]
        compare(f"5,000 benchmarks against 500, as {kind}", "12, under 500 MB", *plans, repeats=1)


def history(origin):
    for kind, prepare in (
        ("earlier commits", add_earlier_commits),
        ("recorded checks", add_records),
        ("commits since the last measurement", add_unmeasured_commits),
    ):
        plans = [
            plan(variant(origin, prepare, count), "--head", "HEAD", "--json") for count in (1_000, 10_000)
        ]
        compare(f"10,000 against 1,000 {kind}", "about 1", *plans, repeats=2)


def main(*names):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["VIRTUAL_ENV"] = sys.prefix
    with tempfile.TemporaryDirectory() as folder:
        origin = profiled(Path(folder, "origin"))
        for part in (start, files, benchmarks, history):
            if part.__name__ in names or not names:
                part(origin)


if __name__ == "__main__":
    main(*sys.argv[1:])
