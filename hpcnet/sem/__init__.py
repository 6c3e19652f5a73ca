"""Structural equations, by LRBI and by the full likelihood."""
