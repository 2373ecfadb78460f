"""Statistics, as pure functions. docs/statistics.md gives the promise and the method."""
