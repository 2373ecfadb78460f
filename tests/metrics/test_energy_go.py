"""A harness that chooses its own number of operations, under the real `go test`."""

import os

import pytest
from support.toolchains import needs
from testbed.simulated_rapl import IDLE_WATTS, Machine

MODULE = {
    "perfgate.toml": """
        window = "40ms"
        threshold = "50%"
        metrics = ["time", "energy"]
        benchmark_budget = "2s"
        [benchmarks.go]
        harness = "go"
        path = "."
    """,
    "go.mod": "module example.test/nap\n\ngo 1.21\n",
    "nap_test.go": """
        package nap

        import (
            "testing"
            "time"
        )

        func BenchmarkNap(b *testing.B) {
            for i := 0; i < b.N; i++ {
                time.Sleep(2 * time.Millisecond)
            }
        }
    """,
}


@needs("go")
@pytest.mark.xdist_group("go")
def test_energy_is_for_one_operation_and_marked_as_an_estimate(project, tmp_path):
    project.commit(MODULE)
    cache = {"GOCACHE": os.environ.get("GOCACHE") or os.path.expanduser("~/.cache/go-build")}
    with Machine(tmp_path / "sys").running("rename") as machine:
        answer = project.json("check", "--base", "HEAD", "--all", env=machine.env | cache)
    energy = answer["benchmarks"][0]["metrics"]["energy"]
    # A whole process makes about 25 operations.
    assert 0.0015 * IDLE_WATTS < energy["head"] < 0.015 * IDLE_WATTS
    assert energy["detail"]["power"]["estimated"]
    assert "an estimate" in energy["note"]
