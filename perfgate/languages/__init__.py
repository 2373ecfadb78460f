"""Source files as functions and definitions, in each language that perfgate can read.

`table` says which reader takes a file. Every reader gives the same `Outline`, and `changes` compares two.
"""
