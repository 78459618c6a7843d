"""What the store refuses. The messages are for the user."""

import sqlalchemy.exc


class NotFoundError(Exception):
    """There is no such thing, or it is another owner's."""


class ConflictError(Exception):
    """The thing is not in a state that allows this."""


class QueueFullError(Exception):
    """The owner has too many jobs waiting."""


class QuotaError(Exception):
    """The owner would have more stored than is allowed."""


class DiskFullError(Exception):
    def __str__(self) -> str:
        return (
            "The server's disk has no room for more data. Reading and deleting still work: "
            "delete jobs or datasets, or ask the operator to make room."
        )


class ClaimLostError(Exception):
    """The job is no longer this attempt's: it was cancelled, deleted or handed to another."""


# The database is down, restarting, overloaded or full: the same call may work later.
UNAVAILABLE = (
    sqlalchemy.exc.OperationalError,
    sqlalchemy.exc.TimeoutError,
    sqlalchemy.exc.InternalError,  # PostgreSQL ended a stalled transaction, or is a standby
    DiskFullError,
)
