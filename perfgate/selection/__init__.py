"""Predicting which benchmarks a change can affect.

`impact_analysis` finds where a diff meets a benchmark's `dependencies`, `decision` turns that into a run or a
skip with its reasons, and `selector` does so for a plan. What cannot be known is run.
"""
