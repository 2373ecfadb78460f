"""Energy from RAPL counters. Every pytest imports this package, so this file must import nothing."""
