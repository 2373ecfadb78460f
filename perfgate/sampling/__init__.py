"""Taking samples until each experiment is decided or the budget is spent."""
