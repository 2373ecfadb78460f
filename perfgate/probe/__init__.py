"""Runs inside the user's Python (3.9 and later) and imports only the standard library.

It is loaded by path, under another name, so that nothing else of perfgate becomes importable there.
A check starts it twice in every round, so it puts off costly imports, `typing` among them.
"""
