"""Causal gene networks from genotypes and gene expression."""

__version__ = "0.1.0"
