"""The error that a user sees."""


class FlowfitError(Exception):
    """A fault in the input or the settings, shown without a traceback.

    The message gives the fact, the number and the way out.
    """
