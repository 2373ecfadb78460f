from concurrent.futures import ThreadPoolExecutor

from testbed.projects import ASV, costing

from perfgate.store.cache import Cache
from perfgate.store.history import HistoryStore
from perfgate.store.refs import StoreRef


def test_racing_writers_lose_nothing(counted):
    def write(number):
        ref = StoreRef(counted.repo, "refs/perfgate", "history", is_cache=False)
        ref.update(lambda folder: {f"file{number}": b"x"}, "Add")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert len(counted.git("ls-tree", "refs/perfgate/history").splitlines()) == 8


def test_history_keeps_each_run_with_its_samples_and_interpreter(counted):
    heads = []
    for cost in (20, 5):
        heads.append(counted.commit(costing(cost)))
        counted.check()
    first, second = HistoryStore(counted.repo, "refs/perfgate").records()
    assert [first.report.head.commit, second.report.head.commit] == heads
    assert first.samples[0].benchmarks["s/b.track_cost"]["value"].groups[0] == [(10, 20)]
    assert first.samples[0].machine.interpreter.startswith("cpython-3")


def test_old_profiles_are_dropped_but_not_the_ones_in_use(counted):
    for cost in range(11, 16):
        counted.write(costing(f"{cost} - {cost - 10}"))
        counted.json("check")
    snapshots = Cache(counted.repo, "refs/perfgate").snapshots("s")
    assert len(snapshots) == 4
    assert snapshots[-1].commit == counted.git("rev-parse", "HEAD")


def test_the_store_can_be_a_branch(counted):
    counted.commit({"perfgate.toml": 'store = "perf-data"' + ASV})
    counted.run("profile")
    assert "perf-data/profiles" in counted.git("branch")
