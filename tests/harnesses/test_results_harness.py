"""Commands that report their own results, and profiles that users bring."""

import pytest
from support.toolchains import Profiled

BENCH = """
    import json, os, sys
    import lib

    with open(os.environ.get("BENCH_LOG", os.devnull), "a") as log:
        print(*sys.argv[1:], file=log)
    units = {"parse it": "ms", "serve": "ops/s"}
    names = sys.argv[2:] or units
    results = [{"name": name, "unit": units[name], "value": getattr(lib, name[:5])()} for name in names]
    json.dump(results, open("out.json", "w")) if os.environ.get("TO_FILE") else print(json.dumps(results))
"""
LIB = "def parse():\n    return 10\n\n\ndef serve():\n    return 500\n"
SUITE = '[benchmarks.s]\nharness = "results"\ncommand = "python bench.py"\nbenchmark_budget = "1ms"\n'


def reporting(config):
    return {"perfgate.toml": SUITE + config, "bench.py": BENCH, "lib.py": LIB}


def test_one_run_serves_every_benchmark_and_a_rate_is_better_when_higher(project, tmp_path):
    project.commit(reporting(""))
    project.commit({"lib.py": LIB.replace("10", "5").replace("500", "400")})
    answer = project.check(env={"BENCH_LOG": str(tmp_path / "log")})
    assert answer.outcomes == {"s/parse it": "improved", "s/serve": "regressed"}
    parse = answer.rows["s/parse it"]["metrics"]
    assert (list(parse), parse["time"]["base"], parse["time"]["unit"]) == (["time"], 0.01, "s")
    runs = len((tmp_path / "log").read_text().splitlines())
    assert runs < 4 * parse["time"]["processes"] + 8


def test_a_filter_runs_only_what_is_selected(project):
    config = """filter = "--only '{name}'"\nresults = "out.json"\nenv = { TO_FILE = "1" }\n"""
    project.commit(reporting(config))
    project.commit({"lib.py": LIB.replace("10", "20")})
    assert project.check().outcomes == {"s/parse it": "regressed", "s/serve": "skipped"}


def test_a_committed_result_file_does_not_pass_for_a_run(project):
    stale = '[{"name": "a", "unit": "ms", "value": 1}]'
    project.commit(reporting('results = "out.json"\n') | {"out.json": stale})
    project.commit({"lib.py": LIB.replace("10", "20")})
    answer = project.check()
    assert (answer.code, answer.outcomes) == (2, {"s": "error"})
    assert "out.json" in answer.rows["s"]["output"]


@pytest.mark.parametrize("place", [".", "../kept", "/"])
def test_results_outside_the_checkout_are_refused_and_not_removed(project, place):
    project.commit(reporting(f'results = "{place}"\n'))
    answer = project.json("profile")
    assert answer.code == 2
    assert "inside the repository" in answer["error"]


RUBY = "LIMIT = 3\ndef parse\n  LIMIT\nend\ndef render\n  2\nend\n"


def bringing(profile):
    config = '[benchmarks.a]\ncommand = "true"\nprofile = "cat profiles/{name}.txt"\n'
    return {"perfgate.toml": config, "profiles/a.txt": profile, "lib/a.rb": RUBY, "b.rb": "B = 1\n"}


def test_lcov_skips_only_the_functions_that_it_saw_idle(project):
    report = "TN:\nSF:a.rb\nDA:1,1\nDA:2,1\nDA:3,40\nDA:5,1\nDA:6,0\nend_of_record\n"
    covered = Profiled(project, bringing(b"\xef\xbb\xbf" + report.replace("\n", "\r\n").encode()))
    cases = {
        ("lib/a.rb", "  LIMIT\n", "  LIMIT + 1\n"): "a",
        ("lib/a.rb", "LIMIT = 3", "LIMIT = 4"): "a",
        ("b.rb", "1", "2"): "a",
        ("lib/a.rb", "  2\n", "  5\n"): "",
        ("README.md", "", "Words.\n"): "",
    }
    assert covered.mistakes(cases) == {}


def test_folded_stacks_give_shares_and_justify_no_safe_skip(project, tmp_path):
    sampled = Profiled(
        project, bringing("<main>;Object#parse 30\n<main>;block (lib/a.rb:3);sleep 10\nGC 10\n")
    )
    sampled.edit("lib/a.rb", "  2\n", "  5\n")
    assert "only samples" in project.plan().rows["a"]["reasons"][0]
    sampled.edit("lib/a.rb", "  LIMIT\n", "  LIMIT + 1\n")
    assert project.plan().rows["a"]["indicators"]["top_chg_by_call"] == 0.8


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        ("", "neither lcov nor folded stacks"),
        ("SF:lib/a.rb\nDA:1,1\n", "cut off"),
        ("SF:/elsewhere/x.rb\nDA:1,1\nend_of_record\n", "covers no line"),
    ],
)
def test_a_useless_profile_is_an_error(project, profile, cause):
    project.commit(bringing(profile))
    answer = project.json("profile")
    assert answer.code == 2
    assert cause in answer["error"]
