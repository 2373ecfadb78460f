"""The `pytest --energy` plugin. Every pytest imports this package, so this file must import nothing."""
