"""Python files, by `ast`: lizard leaves out classes, decorators and module-level code."""
