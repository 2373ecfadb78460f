"""Histories for tests: long runs of real commits, the gate's records of them, and commands run in process."""

import contextlib
import json
import random
import subprocess

from click.testing import CliRunner

from perfgate.cli import perfgate
from perfgate.model.plan import Revision, Since
from perfgate.model.report import Comparison, Report, Row
from perfgate.model.results import Machine, Series
from perfgate.store.history import HistoryStore, Record, Samples

START, DAY = 1_700_000_000, 86_400


def call(project, *args):
    """The command's output. A PerfgateError is raised."""
    with contextlib.chdir(project.root):
        done = CliRunner().invoke(
            perfgate, list(map(str, args)), catch_exceptions=False, standalone_mode=False
        )
    return done.stdout


def ask(project, *args):
    return json.loads(call(project, *args, "--json"))


def found(answer):
    return [(each["benchmark"], each["index"], round(each["change"], 1)) for each in answer["changes"]]


def grow(project, count, files=lambda number: {}, author=lambda number: "dev"):
    """Commits on main, a day apart, each with the files for its number. Returns their ids."""
    stream, parent = [], "from main^0\n" if project.repo.lookup("main") else ""
    for number in range(count):
        stream.append(
            "commit refs/heads/main\n"
            f"committer d <{author(number)}@example.invalid> {START + number * DAY} +0000\n"
            f"data <<END\nChange {number}\nEND\n{parent if number == 0 else ''}"
        )
        stream += [f"M 644 inline {path}\ndata <<END\n{text}\nEND\n" for path, text in files(number).items()]
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=project.root, input="".join(stream).encode(), check=True
    )
    project.git("reset", "-q", "--hard", "main")
    return project.git("rev-list", "--reverse", f"-{count}", "main").split()


def levels(*steps, noise=0.01, seed=0):
    """Values from pairs of a level and its length."""
    generator = random.Random(seed)
    return [level * generator.gauss(1, noise) for level, length in steps for _ in range(length)]


def table(path, series, commits=None):
    """perfgate's CSV, of values in seconds by benchmark."""
    rows = (
        f'"{name.replace(chr(34), chr(34) * 2)}",{value},s,{commits[index] if commits else f"c{index}"}\n'
        for name, values in series.items()
        for index, value in enumerate(values)
    )
    path.write_text("benchmark,value,unit,commit\n" + "".join(rows))
    return path


def row(change=0.0, *, name="b", speed=1.0, margin=0.02, level=None, **more):
    """A benchmark that took `speed` at base, as the gate would judge it."""
    outcome = "regressed" if change > 0.05 else "improved" if change < -0.05 else "unchanged"
    time = Comparison(
        base=speed,
        head=speed * (1 + change),
        unit="s",
        change=change,
        outcome=outcome,
        low=change - margin,
        high=change + margin,
        threshold=0.05,
        pairs=36,
        processes=8,
    )
    return Row(name=name, outcome=outcome, metrics={"time": time}, level=level and Since(level), **more)


def record(when, base, head, *rows, cpu="one", **more):
    report = Report(
        verdict="pass",
        exit_code=0,
        base=Revision(base, base),
        head=Revision(head, head),
        benchmarks=list(rows),
        scheduled=any(each.level for each in rows),
    )
    raw = {
        each.name: {metric: Series("s", [[(c.base, c.head)] * 4] * 8) for metric, c in each.metrics.items()}
        for each in rows
    }
    return Record(
        when=when, report=report, samples=[Samples(Machine(cpu, 2, "Linux", "cpython"), raw)], **more
    )


def store(project, records):
    """In one commit and one process, which is far quicker than a run at a time."""
    history = HistoryStore(project.repo, "refs/perfgate")
    files = history.adding(*records)(history.ref.folder())
    parent = f"from {history.ref.ref}^0\n" if history.ref.folder().commit else ""
    stream = [
        f"commit {history.ref.ref}\ncommitter d <d@example.invalid> {START} +0000\ndata 0\n{parent}".encode()
    ]
    stream += [f"M 644 inline {path}\ndata {len(data)}\n".encode() + data for path, data in files.items()]
    subprocess.run(["git", "fast-import", "--quiet"], cwd=project.root, input=b"".join(stream), check=True)


def pushes(commits, rows):
    """A record for each commit after the first, against the one before. None is a commit that was skipped."""
    return [
        record(START + number, commits[number], commits[number + 1], each)
        for number, each in enumerate(rows)
        if each
    ]
