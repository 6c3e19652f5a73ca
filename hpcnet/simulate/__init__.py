"""Crosses, networks, scenarios, and scoring against a truth."""
