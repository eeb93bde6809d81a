"""The errors that input can cause."""


class NetswayError(ValueError):
    """Input that netsway cannot use. The message gives the cause and the remedy."""
