"""Profiles of compiled programs, through their debug lines."""
