"""The discrete Bayesian network with genetic priors of Zhu et al. (2007)."""
