"""Failures that users can act on. The CLI prints their message, with no traceback."""


class InputError(Exception):
    """A model, file or option is at fault. Exit status 2."""


class ToolError(Exception):
    """A device, driver or tool is missing or has failed. Exit status 3."""


class UnsupportedError(Exception):
    """The device cannot run this variant of this model. It is recorded as a result."""
