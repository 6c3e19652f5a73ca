"""The public functions, their run folders and their results."""
