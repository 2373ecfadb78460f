"""Where the analysis stops. Past these sizes, in bytes, any change to a file counts."""

LARGEST_PARSED = 2_000_000
LARGEST_BUILD_FILE = 8_000_000
MOST_USED = 8_000_000
"""Of one diff's source files that benchmarks use, both versions together."""
MOST_SURVEYED = 4_000_000
"""Of its other source files, which only feed the indicators."""
