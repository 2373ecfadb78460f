"""Suites run as their own harnesses would run them. Outcomes here never depend on timing."""

import pytest
from testbed.projects import ASV, costing

QUICK = 'window = "1ms"\nmetrics = ["memory"]\n'
PYTEST = QUICK + '[benchmarks.p]\nharness = "pytest"\npath = "bench"\n'


def test_an_asv_suite(counted):
    suite = """
        import lib
        from .helpers import DOUBLE

        EVENTS = []

        def setup(*args):
            EVENTS.append("module")

        class Grid:
            params = [[1, 2], ["a"]]
            param_names = ["n", "letter"]

            def setup(self, n, letter):
                assert EVENTS[-1] == "module" and not hasattr(self, "n")
                self.n = n

            def teardown(self, n, letter):
                del self.n

            def track_size(self, n, letter):
                return self.n * DOUBLE * lib.cost()

            track_size.unit = "bytes"

        class Cached:
            def setup_cache(self):
                open("file", "w").write("5")
                return 3

            def track_cached(self, three):
                return three * int(open("file").read())

        class Consuming:
            def setup(self):
                self.items = [1]

            def time_pop(self):
                self.items.pop()

        class Missing:
            def setup(self):
                raise NotImplementedError("no GPU")

            def time_gpu(self):
                pass

        def peakmem_buffer():
            return b"x" * lib.cost() * 2_000_000

        def timeraw_import():
            return "import lib"

        def _time_private():
            pass
        """
    files = {"benchmarks/b.py": suite, "benchmarks/helpers.py": "DOUBLE = 2", "perfgate.toml": QUICK + ASV}
    counted.commit(
        files | {"perfgate.toml": QUICK + 'report_only = ["*timeraw*"]\nbenchmark_budget = 1' + ASV}
    )
    counted.commit(costing(20))
    answer = counted.check("--all")
    assert set(answer.rows.pop("s/b.timeraw_import")["metrics"]) == {"time"}
    assert answer.outcomes == {
        "s/b.Grid.track_size(1, 'a')": "regressed",
        "s/b.Grid.track_size(2, 'a')": "regressed",
        "s/b.peakmem_buffer": "regressed",
        "s/b.Cached.track_cached": "unchanged",
        "s/b.Consuming.time_pop": "unchanged",
        "s/b.Missing.time_gpu": "skipped",
    }
    size = answer.rows["s/b.Grid.track_size(2, 'a')"]["metrics"]["value"]
    assert (size["base"], size["head"], size["unit"], size["change"]) == (40, 80, "B", pytest.approx(1))
    assert answer.rows["s/b.Cached.track_cached"]["metrics"]["value"]["head"] == 15
    assert "no GPU" in answer.rows["s/b.Missing.time_gpu"]["notes"][0]


def test_pytest_benchmark_and_codspeed_tests_run_unchanged(counted):
    tests = """
        import sys
        import pytest
        import lib

        def allocate(size):
            assert sys.gettrace() is None or "probe" in sys.gettrace().__code__.co_filename
            return len(b"x" * size * 2_000_000)

        @pytest.fixture
        def size():
            return lib.cost()

        @pytest.mark.benchmark(group="g", min_rounds=1)
        @pytest.mark.parametrize("factor", [1, 0])
        def test_fixture(benchmark, size, factor):
            benchmark.extra_info["a"] = 1
            assert benchmark(allocate, size=size * factor) == size * factor * 2_000_000

        def test_pedantic(benchmark):
            assert benchmark.pedantic(list.pop, setup=lambda: (([7],), {}), rounds=3) == 7

        @pytest.mark.benchmark
        def test_marked(size):
            allocate(size)

        @pytest.mark.skip(reason="not today")
        def test_skipped(benchmark):
            benchmark(int)

        def test_ordinary():
            assert False
        """
    settings = """
        [pytest]
        addopts = --cov lib --cov-report=xml -n auto --strict-markers --benchmark-disable -p no:randomly -x
        filterwarnings = error
        timeout = 1
        """
    counted.commit({"perfgate.toml": PYTEST, "bench/bench_it.py": tests, "pytest.ini": settings})
    counted.commit(costing(20))
    assert counted.check("--all").outcomes == {
        "p/bench/bench_it.py::test_fixture[1]": "regressed",
        "p/bench/bench_it.py::test_fixture[0]": "unchanged",
        "p/bench/bench_it.py::test_pedantic": "unchanged",
        "p/bench/bench_it.py::test_marked": "regressed",
        "p/bench/bench_it.py::test_skipped": "skipped",
    }


def test_a_conftests_fallback_fixture_is_displaced(counted):
    conftest = "import pytest\n@pytest.fixture\ndef benchmark():\n    return lambda f, *a: f(*a)\n"
    test = "import lib\ndef test_it(benchmark):\n    benchmark(lambda: b'x' * lib.cost() * 2_000_000)\n"
    counted.commit({"perfgate.toml": PYTEST, "bench/conftest.py": conftest, "bench/test_it.py": test})
    counted.commit(costing(20))
    assert counted.check().outcomes == {"p/bench/test_it.py::test_it": "regressed"}


def test_a_failed_assertion_after_the_benchmark_is_an_error(counted):
    test = "import lib\ndef test_it(benchmark):\n    assert benchmark(lib.cost) == 10\n"
    counted.commit({"perfgate.toml": PYTEST, "bench/test_it.py": test})
    counted.commit(costing(20))
    answer = counted.check()
    assert answer.code == 2
    output = answer.rows["p/bench/test_it.py::test_it"]["output"]
    assert output.startswith("bench/test_it.py:3") and "assert 20 == 10" in output


def test_threads_started_on_import_are_kept(counted):
    suite = """
        import concurrent.futures, lib
        POOL = concurrent.futures.ThreadPoolExecutor(1)
        POOL.submit(int).result()
        def track_a(): return POOL.submit(lib.cost).result()
        def track_b(): return POOL.submit(lib.idle).result()
        """
    counted.commit({"benchmarks/b.py": suite})
    counted.commit(costing(20))
    assert counted.check().outcomes == {"s/b.track_a": "regressed", "s/b.track_b": "skipped"}


def test_a_commands_peak_memory_is_its_own(project):
    script = "head -c {}000000 /dev/zero | tail -c 100000000 > /dev/null"
    config = QUICK + '[benchmarks.a]\ncommand = "sh run.sh"\n'
    project.commit({"perfgate.toml": config, "run.sh": script.format(5)})
    project.commit({"run.sh": script.format(40)})
    memory = project.check().rows["a"]["metrics"]["memory"]
    assert memory["outcome"] == "regressed"
    assert 5e6 < memory["base"] < 10e6 and 40e6 < memory["head"] < 50e6


def test_a_sleep_is_a_regression_of_wall_time(project):
    config = 'metrics = ["time"]\n[benchmarks.a]\ncommand = "sh run.sh"\n'
    project.commit({"perfgate.toml": config, "run.sh": "true"})
    project.commit({"run.sh": "sleep 0.3"})
    time = project.check().rows["a"]["metrics"]["time"]
    assert (time["outcome"], time["unit"]) == ("regressed", "s")
    assert time["low"] <= time["change"] <= time["high"]


@pytest.mark.parametrize("harness", ["command", "asv"])
def test_pairs_are_balanced_and_share_their_seeds(project, tmp_path, harness):
    lib = f"""
        import os, random, sys
        def log():
            if not os.environ.get("PERFGATE_TRACE"):
                with open({str(tmp_path / "log")!r}, "a") as file:
                    print("SIDE", hash("a"), random.random(), os.getpid(), file=file)
            return 1
        """
    table = ASV if harness == "asv" else "[benchmarks.s]\ncommand = \"python -c 'import lib; lib.log()'\""
    suite = "import lib\ndef track_it():\n    return lib.log()\n"
    project.commit(
        {"perfgate.toml": QUICK + table, "benchmarks/b.py": suite, "lib.py": lib.replace("SIDE", "base")}
    )
    project.commit({"lib.py": lib.replace("SIDE", "head")})
    assert project.check("--all")["verdict"] == "pass"
    runs = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    # The asv harness warms each process up with a pair of its own.
    runs = [run for index, run in enumerate(runs[-24:]) if index % 4 > 1] if harness == "asv" else runs[2:14]
    pairs = list(zip(runs[::2], runs[1::2], strict=True))
    assert all(
        {first[0], second[0]} == {"base", "head"} and first[1:3] == second[1:3] for first, second in pairs
    )
    assert [first[0] for first, _ in pairs].count("base") == 3
    assert len({run[1] for run in runs}) == len({run[2] for run in runs}) == 6
    assert len({run[3] for run in runs}) == 12


def test_imports_are_shared_and_outside_the_time_out(project, tmp_path):
    lib = f"""
        import time
        open({str(tmp_path / "imports")!r}, "a").write("x")
        time.sleep(1.2)
        def cost(): return 10
        """
    suite = "import lib\ndef track_it(n): return lib.cost()\ntrack_it.params = list(range(10))\n"
    project.commit({"perfgate.toml": "timeout = 1" + ASV, "benchmarks/b.py": suite, "lib.py": lib})
    project.commit({"lib.py": lib.replace("return 10", "return 5 + 5")})
    assert set(project.check().outcomes.values()) == {"unchanged"}
    assert len((tmp_path / "imports").read_text()) < 30


def test_a_benchmark_that_the_budget_cannot_decide_is_announced(project):
    config = 'budget = "1s"\n[benchmarks.a]\ncommand = "sleep 0.2"\n'
    project.commit({"perfgate.toml": config})
    project.commit({"a.c": "int a;"})
    answer = project.check()
    assert (answer.code, answer["verdict"], answer.outcomes) == (0, "inconclusive", {"a": "inconclusive"})
    assert "a cannot be decided within the budget" in answer.stderr
    project.commit({"perfgate.toml": 'inconclusive = "fail"\n' + config})
    project.commit({"a.c": "int b;"})
    assert project.check().code == 1
