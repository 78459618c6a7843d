"""What all the attempts of one worker share: its settings, its cores and the compiled kernels."""

import ctypes
import multiprocessing
import secrets
import socket
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from celery.utils.sysinfo import cpu_budget
from filelock import FileLock

from models.registry import KINDS
from runtime.problems import Problems
from runtime.settings import Settings
from sampler.compiled.jit import CACHE_FOLDER
from sampler.diagnostics import convergence
from store.database import Database


def usable_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    return int(cpu_budget().count)


@dataclass(frozen=True)
class WorkerContext:
    settings: Settings
    database: Database
    problems: Problems
    cores: int = field(default_factory=usable_cores)
    name: str = field(default_factory=lambda: f"{socket.gethostname()}-{secrets.token_hex(4)}")
    # Shared memory with no lock: forked children see it, and a killed one cannot jam it.
    is_stopping: ctypes.c_bool = field(
        default_factory=lambda: multiprocessing.RawValue(ctypes.c_bool, False)
    )


_loaded: set[Callable[[], None]] = set()


def load_kernels(*kind_names: str) -> None:
    """Have the kernels at hand before a job or a request needs them.

    The first time, they are compiled into the cache by short-lived processes. That uses every
    core, leaves this process free to answer, and keeps the compiler's memory out of it.
    """
    needed = [each for name in kind_names for each in KINDS[name].compilers]
    missing = [each for each in (*needed, convergence.compile_kernels) if each not in _loaded]
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(_fill_cache, missing))
    for compiler in missing:
        compiler()
        _loaded.add(compiler)


def _fill_cache(compiler: Callable[[], None]) -> None:
    module, name = compiler.__module__, compiler.__name__
    done = CACHE_FOLDER / f"{module}.{name}"
    with FileLock(f"{done}.lock"):
        if not done.exists():
            # Collecting garbage, on the way and at exit, would only slow the compiler down.
            program = (
                f"import gc, os; gc.disable(); import {module}; {module}.{name}(); os._exit(0)"
            )
            command = [sys.executable, "-c", program]
            # If it fails, so will the same call in this process, with the real error.
            if subprocess.run(command, cwd=Path(__file__).parents[1]).returncode == 0:
                done.touch()
