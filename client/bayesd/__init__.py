"""The Python client of bayesd. Start with `connect` or `local`."""

from bayesd.errors import BayesdError, JobError, NoteWarning, RefusalError, UnconvergedError
from bayesd.fit import Fit, Report
from bayesd.server import Server, connect, local
from bayesd.tables import Dataset

__version__ = "0.2.0"

__all__ = [
    "BayesdError",
    "Dataset",
    "Fit",
    "JobError",
    "NoteWarning",
    "RefusalError",
    "Report",
    "Server",
    "UnconvergedError",
    "connect",
    "local",
]
