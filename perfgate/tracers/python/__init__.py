"""Profiles of Python code, from the probe's records."""
