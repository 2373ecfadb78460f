"""Source files as functions and definitions, in each language that perfgate can read."""
