"""Performance assertions in Stochastic Performance Logic: the language, and what samples say of it."""
