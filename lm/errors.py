"""The one exception that users are meant to see."""


class InputError(ValueError):
    """Something wrong with what the user gave. The message has the place, cause and remedy."""
