"""A performance gate that benchmarks only what a change can affect."""

__version__ = "0.1.0"
