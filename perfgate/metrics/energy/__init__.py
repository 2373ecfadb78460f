"""Energy, from RAPL counters."""
