"""The failure that the command line reports as one line."""


class ModemtuneError(Exception):
    """A failure outside the program, such as a silent board. The message names the cause."""
