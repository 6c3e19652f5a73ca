"""Perturbation signatures, hotspots and their regulators, and key drivers."""
