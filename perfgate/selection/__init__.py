"""Predicting which benchmarks a change can affect."""
