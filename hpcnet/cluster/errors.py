"""The ways that a run stops although its input is good."""


class ClusterError(RuntimeError):
    """Workers or jobs failed. The message says where to look; finished work is kept."""
