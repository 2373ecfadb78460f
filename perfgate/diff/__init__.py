"""From a git diff to the functions that were added, deleted or changed."""
