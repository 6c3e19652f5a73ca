"""Bayesian networks, from candidate parents to the consensus."""
