"""Setting a project up: `perfgate init` and `perfgate doctor`."""
