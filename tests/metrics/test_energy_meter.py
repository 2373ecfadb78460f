"""The real reading code, against a simulated powercap tree and the kernel's own perf events."""

import contextlib
import errno
import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from testbed.projects import ASV
from testbed.simulated_rapl import AMD, INTEL, ONE_PACKAGE, REAL_RANGE, TWO_SOCKETS, Machine

from perfgate.cli import perfgate
from perfgate.metrics.energy import calibration, diagnosis, perf_events, powercap, surroundings, zones
from perfgate.metrics.energy.rapl import Misread, Rapl
from perfgate.metrics.energy.window import Unmeasurable, Window
from perfgate.metrics.energy.zones import Unavailable
from perfgate.probe import counters
from perfgate.probe.counters import Count

DATA = Path(__file__).parents[3] / "shared/data"
NOBODY = 65534


@pytest.fixture
def build(tmp_path, monkeypatch):
    def build(zones=ONE_PACKAGE, wraps_at=REAL_RANGE, folder=tmp_path / "sys"):
        machine = Machine(folder, zones, wraps_at)
        monkeypatch.setenv("PERFGATE_POWERCAP", str(machine.root))
        return machine

    return build


@pytest.fixture
def meter(build):
    """For marks that a test makes up. Its counter has stopped."""
    with build().running():
        return Rapl()


def fresh_mark(meter):
    """Just after an update, so that a simulator that was kept waiting does not show."""
    while True:
        earlier = meter.mark()
        time.sleep(0.002)
        later = meter.mark()
        moved = all(first.value != second.value for first, second in zip(earlier, later, strict=True))
        if moved and later[-1].after - earlier[0].before < 0.005:
            return later


def watts_over(meter, seconds):
    with meter.polling() as polls:
        start = fresh_mark(meter)
        time.sleep(seconds)
        return meter.watts(start, fresh_mark(meter), list(polls))


def at(seconds, joules):
    return [Count(seconds, round(joules * 1e6), seconds)]


def trouble():
    with pytest.raises(Unavailable) as caught:
        Rapl()
    return caught.value


@pytest.mark.parametrize(
    ("layout", "writing", "expected"),
    [
        (INTEL, "overwrite", {"package": 8, "core": 5, "dram": 2, "psys": 16}),
        (TWO_SOCKETS, "rename", {"package": 8, "dram": 2}),
        (AMD, "overwrite", {"package": 10, "core": 1}),
        (
            {**AMD, "intel-rapl:0": ("package-0-die-0", 0.7), "intel-rapl:1": ("package-0-die-1", 0.3)},
            "overwrite",
            {"package": 10, "core": 1},
        ),
        ({"intel-rapl:0": ("psys", 1)}, "truncate", {"psys": 10}),
    ],
)
def test_domains_are_apart_and_the_total_counts_nothing_twice(build, layout, writing, expected):
    with build(layout).running(writing):
        meter = Rapl()
        watts = watts_over(meter, 0.4)
    assert watts == pytest.approx(expected, rel=0.1)
    assert meter.total(watts) == pytest.approx(10, rel=0.1)


def test_a_run_that_wraps_twice_is_counted_whole(build):
    with build(wraps_at=8).running():
        assert watts_over(Rapl(), 1.7)["package"] == pytest.approx(10, rel=0.05)


def test_a_wrap_that_nobody_watched_for_is_refused_not_guessed(meter):
    assert meter.watts(at(0, REAL_RANGE - 10), at(1, 10)) == {"package": pytest.approx(20)}
    with pytest.raises(Misread, match="wrapped unseen"):
        meter.watts(at(0, 5), at(3000, 100))
    polls = [at(second, 100 * second % REAL_RANGE) for second in range(-100, 6200, 100)]
    assert meter.watts(at(50, 5000), at(6050, 605000 % REAL_RANGE), polls) == {"package": pytest.approx(100)}


def test_a_reset_is_not_taken_for_a_wrap(meter):
    with pytest.raises(Misread, match="jumped"):
        meter.watts(at(0, 5000), at(0.2, 1))


def test_wraps_that_a_published_study_left_negative_come_out_plausible(meter):
    if not (DATA / "rapl-energy-languages").is_dir():
        pytest.skip("../shared is missing")
    lines = [
        line for path in DATA.glob("rapl-energy-languages/*/*.csv") for line in path.read_text().splitlines()
    ]
    rows = [
        cells for line in lines if len(cells := line.split(";")) == 6 and cells[1].strip().startswith("-")
    ]
    short = [(float(cells[1]), float(cells[5]) / 1000) for cells in rows if float(cells[5]) < 200_000]
    assert len(short) >= 5
    for joules, seconds in short:
        assert 5 < meter.watts(at(0, -joules), at(seconds, 0))["package"] < 100


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("node_exporter", ["package-0", "package-0/core"]),
        ("procfs", ["package-0", "package-0/core", "package-10"]),
    ],
)
def test_trees_from_other_projects(tmp_path, source, names):
    if not (DATA / "powercap-sysfs").is_dir():
        pytest.skip("../shared is missing")
    for name, text in json.loads((DATA / f"powercap-sysfs/{source}.json").read_text()).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    found = powercap.find(tmp_path).zones
    assert [(zone.name, zone.wraps_at) for zone in found] == [(name, 262143328850) for name in names]


@pytest.mark.parametrize("root", ["class", "devices", "devices/intel-rapl"])
def test_the_tree_may_be_mounted_from_any_level(build, root):
    found = powercap.find(build(INTEL).folder / root)
    assert [zone.name for zone in found.zones] == ["package-0", "package-0/core", "package-0/dram", "psys"]


def test_calibration_finds_a_slow_counter_and_lengthens_the_window(build):
    with build().running(interval=0.05):
        meter = Rapl()
    assert meter.intervals["package"] > 0.02
    assert meter.window() == meter.window(0.01) == pytest.approx(40 * meter.intervals["package"])


def test_the_interval_is_the_counters_and_not_the_readers():
    moments = [step / 1e5 for step in range(20_000) if step % 1000 < 400]  # It often pauses for 6 ms.
    pace = calibration.pace_of([Count(t, int(t / 0.00108) * 21_600, t) for t in moments], 1e-6)
    assert calibration.shortest_window(pace.interval) == pytest.approx(0.0432, rel=0.02)
    assert pace.watts == pytest.approx(20, rel=0.02)


def test_one_stall_does_not_lengthen_the_window():
    ticks = [min(step // 10, 5) + max(step // 10 - 300, 0) for step in range(3100)]
    pace = calibration.pace_of([Count(step / 1e4, tick, step / 1e4) for step, tick in enumerate(ticks)], 1e-6)
    assert pace.interval < 0.002


def test_no_counters_is_explained_by_the_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(zones, "is_x86_linux", lambda: True)
    cpuinfo = tmp_path / "cpuinfo"
    cpuinfo.write_text("flags : fpu hypervisor sse")
    assert "virtual machine" in zones.absence(cpuinfo).reason
    cpuinfo.write_text("flags : fpu sse")
    assert "modprobe" in zones.absence(cpuinfo).fix
    monkeypatch.setenv("RUNNER_ENVIRONMENT", "github-hosted")
    assert "GitHub-hosted" in zones.absence(cpuinfo).reason
    monkeypatch.setenv("PERFGATE_POWERCAP", str(tmp_path / "nowhere"))
    assert "nowhere, which has no RAPL zone" in trouble().reason


def test_root_only_counters(build):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, contextlib.ExitStack() as stack:
        os.chmod(folder, 0o755)
        for path in build(INTEL, folder=Path(folder, "sys")).root.glob("*/energy_uj"):
            path.chmod(0)
        if os.geteuid() == 0:
            os.seteuid(NOBODY)
            stack.callback(os.seteuid, 0)
        found = trouble()
    assert found.state == "root-only"
    assert "chmod a+r" in found.fix


def test_counters_masked_in_a_container(build):
    shutil.rmtree(build(INTEL).folder / "devices")
    assert trouble().state == "masked"
    assert "PERFGATE_POWERCAP=/powercap" in trouble().fix


def test_a_counter_that_does_not_move(build, monkeypatch):
    monkeypatch.setattr(calibration, "PATIENCE", 0.05)
    build()
    assert trouble().state == "still"
    assert [line[1] for required in (False, True) for line in diagnosis.checks(required)] == [
        "limited",
        "problem",
    ]


@pytest.mark.parametrize("text", ["", "n/a\n", "-5\n", "1.5\n", "\0" * 100])
def test_a_socket_that_cannot_be_read_spoils_the_total(build, monkeypatch, text):
    monkeypatch.setattr(counters, "_PATIENCE", 0.01)
    (build(TWO_SOCKETS).root / "intel-rapl:1/energy_uj").write_text(text)
    assert trouble().state == "unreadable"
    assert "intel-rapl:1/energy_uj" in trouble().reason


def test_a_lesser_zone_that_fails_is_left_out_and_named(build):
    machine = build(
        INTEL
        | {"intel-rapl:0": ("package-0", 0), "intel-rapl:0:0": ("core", 0), "intel-rapl:0:1": ("dram", 0)}
    )
    (machine.root / "intel-rapl:0/energy_uj").unlink()
    (machine.root / "intel-rapl:0:0/energy_uj").write_text("broken")
    with machine.running():
        lines = list(diagnosis.checks(True))
    assert lines[0][1] == "ok"
    assert "psys, package-0; the total is package, idle at" in lines[0][2]
    assert [detail.partition(" is left out")[0] for _, status, detail in lines if status == "limited"] == [
        "package-0/core",
        "package-0/dram",
    ]


@pytest.fixture
def power_events(build, tmp_path, monkeypatch):
    """Closed powercap files, and a `power` unit whose events are the kernel's CPU clock, scaled to watts."""
    monkeypatch.setattr(powercap, "ROOT", build().root)
    (powercap.ROOT / "intel-rapl:0/energy_uj").unlink()
    monkeypatch.delenv("PERFGATE_POWERCAP")
    monkeypatch.setattr(perf_events, "ROOT", tmp_path / "power")
    files = {"type": "1", "cpumask": "0,0"}
    for event, watts in {"pkg": 20, "cores": 12, "ram": 3, "psys": 70}.items():
        files |= {f"events/energy-{event}": "event=0x00", f"events/energy-{event}.scale": f"{watts}e-9"}
    (perf_events.ROOT / "events").mkdir(parents=True)
    for name, text in files.items():
        (perf_events.ROOT / name).write_text(text + "\n")


@pytest.mark.usefixtures("power_events")
def test_perf_events_serve_a_benchmarks_process_where_powercap_is_closed(project, monkeypatch):
    try:
        if not perf_events.find(perf_events.ROOT):
            pytest.skip("RAPL needs Linux on x86")
    except Unavailable as unavailable:
        pytest.skip(unavailable.reason)
    config = f'window = "20ms"\nthreshold = "900%"\nmetrics = ["energy"]\n{ASV}'
    project.commit({"perfgate.toml": config, "benchmarks/b.py": "def time_it():\n    pass\n"})
    monkeypatch.chdir(project.root)
    done = CliRunner().invoke(perfgate, ["check", "--base", "HEAD", "--all", "--json"])
    head = json.loads(done.stdout)["benchmarks"][0]["metrics"]["energy"]["detail"]["power"]["head"]
    assert head["watts"] == pytest.approx(46, rel=0.1)
    watts = {domain: 40 * joules / head["domains"]["package"] for domain, joules in head["domains"].items()}
    assert watts == pytest.approx({"package": 40, "core": 24, "dram": 6, "psys": 70}, rel=0.1)


@pytest.mark.skipif(not zones.is_x86_linux(), reason="RAPL needs Linux on x86")
@pytest.mark.usefixtures("power_events")
def test_closed_perf_events_name_the_setting(monkeypatch):
    def refuse(*event):
        raise OSError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(counters, "_open_event", refuse)
    shutil.rmtree(powercap.ROOT)
    assert "perf_event_paranoid" in trouble().fix


def test_a_window_adds_up_runs_that_alone_read_zero(meter):
    window, runs = Window(meter, 0.2), 0
    while not window.is_full():
        start, runs = runs * 0.00137, runs + 1
        window.add(*(at(t, 20 * (t // 0.001) / 1000) for t in (start, start + 0.0002)), seconds=0.0002)
    assert runs in (1000, 1001)
    assert (window.joules, window.watts) == pytest.approx((0.004, 20), rel=0.03)


def test_a_counter_that_stops_never_reads_as_zero_joules(meter):
    window = Window(meter, 0.2)
    with pytest.raises(Unmeasurable, match="stopped moving"):
        while not window.is_full():
            window.add(meter.mark(), meter.mark(), seconds=0.3)


def test_other_users_of_the_package_are_named(build, monkeypatch):
    busy = iter([0, 0, 1000])
    monkeypatch.setattr(surroundings, "_others_cpu_seconds", lambda: next(busy))
    with build().running() as machine:
        around = surroundings.Surroundings(Rapl())
        assert around.warnings(watts=100) == []
        machine.draw(60)
        [warning] = around.warnings(watts=30)
    assert around.idle_watts == pytest.approx(10, rel=0.5)
    assert "cores busy and idle power went from" in warning


def test_on_hardware_work_draws_more_than_rest(monkeypatch):
    monkeypatch.delenv("PERFGATE_POWERCAP", raising=False)
    try:
        meter = Rapl()
    except Unavailable as unavailable:
        pytest.skip(unavailable.reason)
    extra = []
    with contextlib.closing(meter):
        for _ in range(9):
            resting = meter.mark()
            time.sleep(meter.window())
            working, until = meter.mark(), time.monotonic() + meter.window()
            while time.monotonic() < until:
                pass
            busy = meter.watts(working, meter.mark())
            assert 0.5 < meter.total(busy) < 2000
            assert busy.get("core", 0) <= 1.05 * busy.get("package", meter.total(busy))
            extra.append(meter.total(busy) - meter.total(meter.watts(resting, working)))
    assert sorted(extra)[4] > 0
