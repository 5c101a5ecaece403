"""The one error that is the user's to mend."""


class InputError(Exception):
    """A file, setting or service cannot be used. The message names the cause and the remedy."""
