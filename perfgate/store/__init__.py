"""State kept in git refs. docs/formats.md describes the layout."""
