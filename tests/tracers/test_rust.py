"""A crate under the real cargo and Criterion, which comes from Debian's librust-criterion-dev."""

from pathlib import Path

import pytest
from support.toolchains import Profiled, needs

CRATES = Path("/usr/share/cargo/registry")
pytestmark = [
    needs("cargo", "valgrind", "addr2line"),
    pytest.mark.skipif(
        not list(CRATES.glob("criterion-0*")), reason="librust-criterion-dev is not installed"
    ),
]

CRATE = {
    "perfgate.toml": '[benchmarks.rust]\nharness = "criterion"\npath = "benches"\n',
    ".cargo/config.toml": f"""
        [source]
        crates-io.replace-with = "local"
        local.directory = "{CRATES}"
    """,
    "Cargo.toml": """
        [package]
        name = "text"
        version = "0.1.0"
        edition = "2021"

        [dev-dependencies]
        criterion = "*"

        [[bench]]
        name = "text"
        harness = false

        [profile.bench.package."*"]
        opt-level = 0
        debug = false
    """,
    "src/lib.rs": """
        pub mod hash;

        const ROUNDS: u64 = 2000;

        fn passes() -> u64 {
            1
        }

        pub fn sum<T: Into<u64>>(seed: T) -> u64 {
            (0..ROUNDS * passes()).fold(seed.into(), |total, i| total.wrapping_mul(total) ^ i)
        }

        pub fn unused() -> u64 {
            3
        }
    """,
    "src/hash.rs": """
        pub struct State(pub u32);

        impl State {
            pub fn mix(&mut self) {
                for _ in 0..500 {
                    self.0 = self.0.wrapping_mul(self.0).rotate_left(5);
                }
            }
        }
    """,
    "benches/text.rs": """
        use criterion::{black_box, criterion_group, criterion_main, Criterion};
        use std::time::Duration;

        fn all(c: &mut Criterion) {
            let mut group = c.benchmark_group("text");
            group.warm_up_time(Duration::from_millis(5)).measurement_time(Duration::from_millis(20));
            group.bench_function("sum", |b| b.iter(|| text::sum(black_box(3u32))));
            group.bench_function("sum (hash)", |b| {
                let mut state = text::hash::State(black_box(3));
                b.iter(|| black_box(&mut state).mix())
            });
        }

        criterion_group!(benches, all);
        criterion_main!(benches);
    """,
}


def test_one_benchmark_is_selected_and_caught_and_the_other_skipped(project):
    crate = Profiled(project, CRATE, checking=("src/lib.rs", "ROUNDS * passes()", "ROUNDS * passes() * 10"))
    assert crate.answer.outcomes == {"rust/text/sum": "regressed", "rust/text/sum (hash)": "skipped"}
    assert crate.answer.rows["rust/text/sum"]["metrics"]["cpu"]["base"] < 1e-3
    assert 2000 < crate.profiles["rust/text/sum"].work < 20000

    cases = {
        ("src/lib.rs", "^ i", "^ (i + 1)"): "sum",
        ("src/lib.rs", "    1\n", "    9\n"): "sum",
        ("src/lib.rs", "= 2000", "= 9000"): "sum",
        ("src/hash.rs", "rotate_left(5)", "rotate_left(7)"): "(hash)",
        ("src/lib.rs", "    3\n", "    4\n"): "",
        ("Cargo.toml", "", "[profile.release]\nopt-level = 1\n"): "sum (hash)",
    }
    assert crate.mistakes(cases) == {}
    dropping = "impl Drop for State { fn drop(&mut self) {} }\n"
    assert "rust/text/sum (hash)" in crate.selected_by("src/hash.rs", "", dropping)
