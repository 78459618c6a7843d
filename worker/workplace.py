"""What all the attempts of one worker share."""

import ctypes
import multiprocessing
import secrets
import socket
from dataclasses import dataclass, field

from celery.utils.sysinfo import cpu_budget

from runtime.problems import Problems
from runtime.settings import Settings
from store.database import Database


def usable_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    return int(cpu_budget().count)


@dataclass(frozen=True)
class Workplace:
    settings: Settings
    database: Database
    problems: Problems
    cores: int = field(default_factory=usable_cores)
    name: str = field(default_factory=lambda: f"{socket.gethostname()}-{secrets.token_hex(4)}")
    # Shared memory with no lock: forked children see it, and a killed one cannot jam it.
    is_stopping: ctypes.c_bool = field(
        default_factory=lambda: multiprocessing.RawValue(ctypes.c_bool, False)
    )
