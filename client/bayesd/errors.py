"""What the client raises and warns."""

import inspect
import traceback
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayesd.fit import Fit


class BayesdError(Exception):
    """The base of the client's errors. On its own, it says that the server cannot be reached."""


class RefusalError(BayesdError):
    """The server refused a request. The message is the server's, and `status` is HTTP's."""

    status: int


class JobError(BayesdError):
    """A job ended in another way than by succeeding. `fit` is that job."""

    fit: "Fit"


class UnconvergedError(JobError):
    """The chains stopped too soon. `fit` can still be read, or extended."""


class NoteWarning(UserWarning):
    """A note of the server's: something was left out, was assumed or looks suspect."""


def warn(note: dict[str, str]) -> None:
    """Warn at the user's own line, however deep in the client the note came up."""
    stack = traceback.walk_stack(inspect.currentframe())
    packages = (frame.f_globals.get("__package__") for frame, _ in stack)
    ours = next((depth for depth, name in enumerate(packages) if name != __package__), 0)
    warnings.warn(f"{note['code']}: {note['message']}", NoteWarning, stacklevel=ours + 1)
