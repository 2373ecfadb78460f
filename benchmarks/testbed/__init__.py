"""Repositories, simulators and stand-ins for the scripts in benchmarks/. The tests use them too."""
