"""Why the interpreter gives no result."""


class Unknown(Exception):
    """The program holds something that the interpreter does not know, or that has no meaning."""


class Inexact(Exception):
    """A float would be rounded, so that right kernels could differ."""
