"""Plots, the report page and graph export."""
