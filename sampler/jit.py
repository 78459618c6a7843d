"""The decorators through which every compiled function goes."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough for sums to vectorise. Not "nnan" or "ninf": rejections rely on both.
_VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}
_SUBROUTINE = {"_nrt": False, "no_cpython_wrapper": True}


def _sources_digest() -> str:
    """Changes whenever Numba would find its cache stale, and with any source."""
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {__file__}".encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes() + str(source.stat().st_mtime_ns).encode())
    return digest.hexdigest()[:16]


# Numba's own cache key misses an edit to a callee in another file.
CACHE_FOLDER = Path(
    numba.config.CACHE_DIR or platformdirs.user_cache_dir("bayesd"), _sources_digest()
).absolute()
numba.config.CACHE_DIR = str(CACHE_FOLDER)


def _decorator(**options: Any) -> Callable[[Function], Function]:
    return cast(
        Callable[[Function], Function],
        numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options),
    )


def kernel(function: Function) -> Function:
    """Compile with strict IEEE arithmetic, cached on disk, releasing the GIL."""
    return _decorator(cache=True, nogil=True)(function)


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but free to reorder sums, so that their loops vectorise."""
    return _decorator(cache=True, nogil=True, fastmath=_VECTOR_MATH)(function)


def inlined(function: Function) -> Function:
    """A step of a kernel: always inlined into its caller, and never reordered."""
    return _decorator(forceinline=True, fastmath={"contract"}, no_cpython_wrapper=True)(function)


def subroutine(function: Function) -> Function:
    """A strict part of a kernel that allocates nothing, and so counts no references."""
    return _decorator(**_SUBROUTINE)(function)


def vector_subroutine(function: Function) -> Function:
    """Like `subroutine`, but free to reorder sums."""
    return _decorator(**_SUBROUTINE, fastmath=_VECTOR_MATH)(function)
