"""C++ under the real Google Benchmark."""

from pathlib import Path

import pytest
from support.toolchains import Profiled, needs

pytestmark = [
    needs("c++", "valgrind", "addr2line"),
    pytest.mark.skipif(
        not Path("/usr/include/benchmark/benchmark.h").exists(), reason="libbenchmark-dev is not installed"
    ),
]

LIBRARY = {
    "perfgate.toml": """
        build = "c++ -O2 -g -o suite bench.cc lib.cc -lbenchmark"
        [benchmarks.cpp]
        harness = "google-benchmark"
        path = "suite"
    """,
    "lib.h": """
        namespace lib {
        constexpr int rounds() { return 500; }

        template <class T> struct Total {
            T value{};
            void add(T n) { value = value * 3 + n; }
        };

        template <class T> T total(T step)
        {
            Total<T> sum;
            for (int i = 0; i < rounds(); i++)
                sum.add(step);
            return sum.value;
        }

        unsigned scan(unsigned n);
        double scan(double n);
        }
    """,
    "lib.cc": """
        #include "lib.h"
        unsigned lib::scan(unsigned n)
        {
            for (int i = 0; i < 100; i++)
                n = n * n + 7;
            return n;
        }
        double lib::scan(double n)
        {
            for (int i = 0; i < 100; i++)
                n /= 3;
            return n;
        }
    """,
    "bench.cc": """
        #include <benchmark/benchmark.h>
        #include "lib.h"

        template <class T> static void Sum(benchmark::State &state)
        {
            for (auto _ : state) {
                T step = 1;
                benchmark::DoNotOptimize(step);
                benchmark::DoNotOptimize(lib::total(step));
            }
        }
        BENCHMARK(Sum<unsigned>);

        static void Scan(benchmark::State &state)
        {
            for (auto _ : state)
                benchmark::DoNotOptimize(lib::scan(unsigned(state.range(0))));
        }
        BENCHMARK(Scan)->Arg(8);
        BENCHMARK_MAIN();
    """,
}


def test_templates_and_overloads_select_what_they_can_affect(project):
    library = Profiled(project, LIBRARY)
    cases = {
        ("lib.h", "value * 3", "value * 5"): "Sum<unsigned>",
        ("lib.h", "return 500", "return 900"): "Sum<unsigned>",
        ("lib.h", "T value{};", "T value{}, spare{};"): "Sum<unsigned>",
        (
            "lib.h",
            "unsigned scan(",
            "template <> inline unsigned total(unsigned) { return 0; }\nunsigned scan(",
        ): "Sum<unsigned>",
        ("lib.cc", "n * n + 7", "n * n + 9"): "Scan/8",
        ("lib.cc", "n /= 3", "n /= 5"): "",
    }
    assert library.mistakes(cases) == {}
    assert 1000 < library.answer.rows["cpp/Sum<unsigned>"]["work"] < 4000

    library.edit("lib.h", "return 500", "return 5000")
    answer = project.check()
    assert (answer.code, answer.outcomes) == (1, {"cpp/Sum<unsigned>": "regressed", "cpp/Scan/8": "skipped"})
    # Both sides run for equally long, so only a figure per operation can differ.
    assert answer.rows["cpp/Sum<unsigned>"]["metrics"]["cpu"]["change"] > 3

    claim = '200 <= instructions("Scan/8") <= 600'
    assert project.json("assert", claim, "--runs", 2, "--interpretation", "mean")["verdict"] == "pass"
