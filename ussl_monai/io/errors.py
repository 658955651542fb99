"""The error that users can act on."""


class InputError(ValueError):
    """A file or setting that cannot be used. The message names it, the cause and the next step."""
