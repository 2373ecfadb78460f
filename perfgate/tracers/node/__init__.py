"""Traces JavaScript and TypeScript in Node, from the code that V8 ran back to the files that were written."""
