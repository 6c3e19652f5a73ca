"""Genotype probabilities, scans, peaks, permutations, kinship and hidden factors."""
