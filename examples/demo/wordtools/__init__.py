"""A small library for the demo to slow down."""
