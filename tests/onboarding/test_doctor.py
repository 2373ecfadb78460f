import re

import pytest
from testbed.projects import ASV

from perfgate.languages.python.source import analyse
from perfgate.onboarding.slowdown import slowed

FILES = {
    "lib.py": "def hot():\n    return sum(range(20000))\n\ndef cold():\n    return hot()\n",
    "benchmarks/b.py": "import lib\ndef time_it(): lib.cold()\n",
}


def steps(answer):
    return {
        each["name"].removeprefix("s: "): each for each in answer["checks"] if each["name"].startswith("s: ")
    }


def test_a_suite_of_any_name_is_found_and_settings_that_break_it_are_named(project):
    suite = "def test_it(benchmark): benchmark(int)\n"
    settings = "[pytest]\naddopts = --option-of-the-tests\n"
    project.commit({"speed.py": suite, "docs/example.py": suite, "pytest.ini": settings})
    project.run("init", "--no-workflow")
    config = (project.root / "perfgate.toml").read_text()
    assert 'path = "speed.py"' in config
    said = project.run("doctor").stdout
    assert "unrecognized arguments: --option-of-the-tests" in said
    project.write({"perfgate.toml": config + re.search(r"args = \[.*?\]", said)[0]})
    assert "it loads, with 1 benchmark" in project.run("doctor").stdout


def test_a_long_error_does_not_cut_off_the_advice(project):
    project.commit({"perfgate.toml": ASV, "benchmarks/b.py": "def time_it(): raise ValueError('x' * 900)"})
    assert "`perfgate profile` shows the whole output" in project.run("doctor", "--prove").stdout


def test_prove_shows_each_step_and_leaves_no_trace(project):
    project.commit(FILES)
    project.write({"perfgate.toml": ASV})
    answer = project.json("doctor", "--prove")
    found = steps(answer)
    assert (answer.code, list(found)) == (0, ["profiled", "slowed", "selected", "caught", "blamed"])
    assert found["slowed"]["detail"] == "hot (lib.py:1), which s/b.time_it runs"
    assert project.git("status", "--short") == "?? perfgate.toml"
    assert not project.git("for-each-ref", "refs/perfgate")


@pytest.mark.parametrize(
    ("config", "files", "step", "said"),
    [
        ('ignore = ["lib.py"]', {}, "selected", "Check 'ignore'"),
        (
            'metrics = ["memory"]',
            {"lib.py": "def cold(): return 1"},
            "caught",
            "Check 'threshold' and 'metrics'",
        ),
        ("report_only = true", {}, "caught", "Take it out of 'report_only'"),
        ("", {"lib.py": "import yaml_absent"}, "profiled", "pip install yaml-absent"),
        ("", {"benchmarks/b.py": "def time_it(): pass"}, "slowed", "run a function of the project"),
    ],
)
def test_prove_says_which_step_failed_and_how_to_mend_it(project, config, files, step, said):
    project.commit(FILES | files | {"perfgate.toml": config + ASV})
    answer = project.json("doctor", "--prove")
    *earlier, last = steps(answer).values()
    assert (answer.code, last["name"], last["status"]) == (1, f"s: {step}", "problem")
    assert said in last["detail"] and all(each["status"] == "ok" for each in earlier)


def test_doctor_names_a_file_that_skips_itself_without_a_reason(project):
    project.commit(
        FILES | {"perfgate.toml": ASV, "benchmarks/c.py": "import unittest\nraise unittest.SkipTest"}
    )
    assert (
        steps(project.json("doctor"))["loaded"]["detail"]
        == "its harness skips benchmarks/c.py; it gives no reason"
    )


def test_doctor_reports_suites_that_it_cannot_try_and_still_gives_its_table(project):
    project.write(FILES | {"perfgate.toml": ASV})
    answer = project.json("doctor")
    last = answer["checks"][-1]
    assert (answer.code, last["status"]) == (0, "limited") and "no commits yet" in last["detail"]
    assert project.run("doctor", "--prove").returncode == 1


def test_without_a_suite_nothing_is_proved(project):
    project.commit(FILES)
    assert project.run("doctor", "--prove").returncode == 1


def test_doctor_loads_each_suite_and_names_missing_packages(project):
    more = {"benchmarks/c.py": "import bs4", "benchmarks/d.py": "import absent_one"}
    project.commit(FILES | more | {"perfgate.toml": ASV})
    done = project.run("doctor")
    assert done.returncode == 2 and "pip install beautifulsoup4 absent-one" in done.stdout


@pytest.mark.parametrize(
    "text",
    [
        '"""Doc."""\nfrom __future__ import annotations\ndef f(): return 1\nVALUE = f()\n',
        'def f():\n    """Doc."""\n    if True:\n        return 1\nVALUE = f()\n',
        "def f():\n\t@staticmethod\n\tdef g(): return 1\n\treturn g()\r\nVALUE = f()",
    ],
)
def test_a_slowed_function_still_works(text):
    names = {}
    exec(slowed(text.encode(), analyse(text.encode()), "f", 0.001), names)
    assert names["VALUE"] == 1 and names["_perfgate_delay"].__defaults__ != ([0.0],)
