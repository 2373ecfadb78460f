"""Finding, validating and applying the config."""
