"""Taking profiles: what each benchmark runs, loads and opens."""
