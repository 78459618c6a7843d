"""What the store refuses. The messages are for the user."""

import sqlalchemy.exc

# The database is down, restarting or overloaded: the same call may work later.
UNAVAILABLE = (
    sqlalchemy.exc.OperationalError,
    sqlalchemy.exc.TimeoutError,
    sqlalchemy.exc.InternalError,  # PostgreSQL ended a stalled transaction, or is a standby
)


class NotFoundError(Exception):
    """There is no such thing, or it is another owner's."""


class ConflictError(Exception):
    """The thing is not in a state that allows this."""


class QueueFullError(Exception):
    """The owner has too many jobs waiting."""


class ClaimLostError(Exception):
    """The job is no longer this attempt's: it was cancelled, deleted or handed to another."""
