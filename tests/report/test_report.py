import json
import os
import pty
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt
from support.reports import regressed, report_of
from testbed.projects import ASV, COUNTED, costing

from perfgate.model.plan import Place
from perfgate.model.report import Row
from perfgate.model.results import Suspect
from perfgate.report import markdown, terminal, wording

HOSTILE = "a|b `c` @name #12 <img src=x> [x](y) **z** \\| \n::error::no ##[error]no \x1b[31m"


def test_a_regression_is_explained(project):
    lib = "def cost():\n    return step(10)\n\n"
    lib += "def step(n):\n    for i in range(n):\n        pass\n    return n\n"
    suite = COUNTED["benchmarks/b.py"] + "def track_other():\n    return 1\n"
    project.commit(COUNTED | {"lib.py": lib + "def idle():\n    return 1\n", "benchmarks/b.py": suite})
    project.commit({"lib.py": lib.replace("10", "20") + "def idle():\n    return 2\n"})
    done = project.run("check", "--base", "HEAD~1", "--markdown", project.root.parent / "verdict.md")
    text = (project.root.parent / "verdict.md").read_text()
    assert done.returncode == 1
    assert done.stdout.splitlines()[0] == "perfgate fail: 1 benchmark regressed"
    assert text.splitlines()[0] == "### ❌ perfgate fail: 1 benchmark regressed"
    for output in (done.stdout, text):
        for part in (
            "+100%",
            "cost (lib.py:2)",
            "step (lib.py:4)",
            "22 → 42",
            "idle (lib.py:9)",
            "an estimated",
        ):
            assert part in output
    assert text.index("<details><summary>1 skipped") < text.index("s/b.track_other")


def test_text_from_users_stays_text_in_markdown():
    suspects = [Suspect(Place(HOSTILE, 1, HOSTILE), HOSTILE)]
    rows = [
        regressed(HOSTILE, notes=[HOSTILE], output=f"```\n{HOSTILE}\n</details>", suspects=suspects),
        Row(name=HOSTILE, outcome="skipped", reasons=[HOSTILE]),
    ]
    rows[0].metrics["time"].unit = HOSTILE
    text = markdown.render(report_of(rows, notices=[HOSTILE], warnings=[HOSTILE], unreached=[Place(HOSTILE)]))
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    assert not {"html_inline", "link_open", "image"} & {token.type for token in inline}
    assert not [token for token in inline if token.type == "text" and set("@#<|") & set(token.content)]
    assert sum(token.type == "td_open" for token in tokens) == 7
    assert "img" not in "".join(token.content for token in tokens if token.type == "html_block")


def test_text_from_users_stays_text_in_a_log():
    text = terminal.render_report(report_of([regressed(HOSTILE, output=HOSTILE)], warnings=[HOSTILE]), False)
    assert "[x](y)" in text
    assert "\x1b" not in text and "##[" not in text
    assert not [line for line in text.splitlines() if line.strip().startswith("::")]


def test_a_limit_cuts_whole_rows_and_keeps_the_worst():
    rows = [regressed(f"bench_{n}_{'é' * 90}", 9 - n / 1000, output="x" * 4000) for n in range(5000)]
    rows += [Row(name=f"skip_{n}", outcome="skipped", reasons=[f"reason {n}"]) for n in range(5000)]
    text = markdown.render(report_of(rows), 65_000)
    assert len(text.encode()) <= 65_000
    assert "bench_0_" in text and "bench_4999_" not in text and "more." in text
    assert text.count("<details>") == text.count("</details>") == 1


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.01234, "s", "12.3 ms"),
        (0.99999, "s", "1 s"),
        (5e-8, "s", "50 ns"),
        (4.2e7, "B", "42 MB"),
        (0, "B", "0 B"),
    ],
)
def test_quantities(value, unit, text):
    assert wording.quantity(value, unit) == text


def test_the_three_stages_give_what_check_gives(counted, tmp_path):
    counted.commit(costing(20))
    counted.plan("--output", tmp_path / "plan.json")
    assert (
        counted.run("run", "--plan", tmp_path / "plan.json", "-o", tmp_path / "results.json").returncode == 0
    )
    staged = counted.json("report", tmp_path / "results.json")
    assert (staged.code, staged["benchmarks"]) == (1, counted.check()["benchmarks"])


def test_report_finds_the_last_run(counted):
    counted.commit(costing(20))
    assert "Run `perfgate run` first" in counted.json("report")["error"]
    counted.run("run", "--base", "HEAD~1")
    assert counted.run("report", "--markdown", "-").stdout.startswith("### ❌")


def test_missing_doubled_or_foreign_results_never_pass(counted, tmp_path):
    counted.commit({"perfgate.toml": ASV + ASV.replace(".s]", ".t]")})
    counted.run("profile")
    counted.commit(costing("5 + 5"))
    plan, zero, one, other = (tmp_path / name for name in ("plan", "0", "1", "other"))
    assert counted.plan("--shards", 2, "-o", plan)["shards"] == 2
    for shard, path in enumerate((zero, one)):
        counted.run("run", "--plan", plan, "--shard", shard, "-o", path)
    counted.run("run", "--base", "HEAD", "-o", other)
    assert counted.json("report", zero, one)["verdict"] == "pass"
    for files in ((zero,), (), (zero, one, one), (zero, one, other)):
        assert counted.json("report", "--plan", plan, *files).code == 2


@pytest.mark.parametrize(
    ("content", "said"), [("{", "not a perfgate results"), ('{"version": 9}', "Upgrade")]
)
def test_a_bad_results_file(counted, content, said):
    counted.write({"results.json": content})
    assert said in counted.json("report", "results.json")["error"]


def test_a_terminal_gets_a_progress_bar_and_json_stays_clean(counted):
    counted.commit(costing(20))
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "COLUMNS": "120"}
    with counted.start("check", "--base", "HEAD~1", "--json", stderr=theirs, env=env) as process:
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):  # Reading ends so when the other end closes.
            while True:
                shown += os.read(ours, 4096)
        assert json.loads(process.stdout.read())["verdict"] == "fail"
    os.close(ours)
    assert b"Measuring s/b.track_cost" in shown


def test_heavy_libraries_stay_out_of_a_check_that_measures_nothing(counted):
    counted.commit({"README.md": "words"})
    command = [sys.executable, "-P", "-X", "importtime", "-m", "perfgate", "check", "--base", "HEAD~1"]
    done = subprocess.run(command, cwd=counted.root, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"scipy", "numpy", "sklearn", "github"}
