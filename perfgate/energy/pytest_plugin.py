"""`pytest --energy`. Every pytest beside perfgate loads this, so the work is imported only on demand."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("energy", "energy of tests, from RAPL (perfgate)").addoption
    add("--energy", action="store_true", help="Measure the energy of the tests marked `energy`.")
    add("--energy-all", action="store_true", help="Measure every test, marked or not.")
    add("--energy-csv", default="energy.csv", metavar="FILE", help="For the results (energy.csv).")
    add("--energy-append", action="store_true", help="Add this run to the runs in that file.")
    add("--energy-window", metavar="TIME", help="The least length of one sample (200ms).")
    add("--energy-samples", type=int, default=20, metavar="N", help="The most samples of one test (20).")
    add("--energy-budget", default="10m", metavar="TIME", help="Split among the measured tests (10m).")
    add("--energy-required", action="store_true", help="Fail if energy cannot be measured.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "energy: measure this test under `pytest --energy` and in perfgate")
    if config.getoption("energy") or config.getoption("energy_all"):
        from perfgate.energy.pytest_session import EnergySession

        config.pluginmanager.register(EnergySession(config), "perfgate-energy")
