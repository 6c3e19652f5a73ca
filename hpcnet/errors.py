"""The errors that users are meant to read."""


class InputError(ValueError):
    """Bad input. The message names the file, the place, the value and the remedy."""
