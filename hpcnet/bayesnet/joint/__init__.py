"""The joint model of continuous expression and markers, sampled from its posterior."""
