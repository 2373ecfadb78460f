"""Showing a verdict: in words, in a terminal and in Markdown."""
