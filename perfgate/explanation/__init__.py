"""From the stacks of base and head to a slowdown's cause: a call tree, a call path and ranked suspects."""
