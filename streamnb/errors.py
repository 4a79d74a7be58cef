"""Every error that streamnb raises on purpose. Each message is one line: the cause, then the cure."""


class StreamnbError(Exception):
    """Something the user can put right. Front ends show the message and no traceback."""


class UnusableError(StreamnbError, ValueError):
    """One record cannot be used. It is rejected, and the stream goes on."""


class OutageError(StreamnbError):
    """A server is away or full. Nothing is lost, and trying again later may work."""


class FullError(OutageError):
    """The store has no room for a write."""


class GapError(StreamnbError):
    """The log and the model no longer fit together, and only an operator can choose the way on."""
