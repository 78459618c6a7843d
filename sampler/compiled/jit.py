"""The decorators through which every compiled function goes, and their cache on disk."""

import functools
import hashlib
import pickle
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import caching, codegen, compiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough for sums to vectorise. Not "nnan" or "ninf": rejections rely on both.
_VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}
_SUBROUTINE = {"_nrt": False, "no_cpython_wrapper": True}

_PACKAGE = Path(__file__).parents[1]
_CACHE_ROOT = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("bayesd")).absolute()
_IMPORT = re.compile(r"^from (sampler[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def _folder_for(sources: Iterable[Path]) -> Path:
    digest = hashlib.sha256(f"{sys.version} {numba.__version__}".encode())
    for source in sorted(sources):
        digest.update(source.read_bytes())
    return _CACHE_ROOT / digest.hexdigest()[:16]


@functools.cache
def _with_imports(source: Path) -> frozenset[Path]:
    """A file, and those of this package that it imports, directly or not."""
    modules = {
        module
        for parent, names in _IMPORT.findall(source.read_text("utf-8"))
        for module in (parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names)))
    }
    files = (_PACKAGE.parent / f"{module.replace('.', '/')}.py" for module in modules)
    return frozenset({source}).union(*(_with_imports(file) for file in files if file.exists()))


# For records about all the kernels at once: it changes with any of them.
CACHE_FOLDER = _folder_for(_PACKAGE.rglob("*.py"))


class _Locator(caching.UserWideCacheLocator):  # type: ignore[misc]
    """Numba's own key misses an edit to a callee in another file."""

    def __init__(self, function: Any, source: str) -> None:
        super().__init__(function, source)
        self._cache_path = str(_folder_for(_with_imports(Path(source))))


class _Files(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Files

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except (EOFError, pickle.UnpicklingError):  # cut short by a crash or a full disk
            self.flush()
            return None


class _StepLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code that runs only inside a kernel, which optimises it and makes its machine code.

    Numba would do both for each function with all that it calls, again at every depth of a call.
    """

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.add("optsize")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _StepCompiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _StepLibrary(self.state.targetctx.codegen(), "step")
        return super().define_pipelines()


def _compiled(function: Function, **options: Any) -> Function:
    return cast(
        Function, numba.njit(function, error_model="numpy", no_cfunc_wrapper=True, **options)
    )


def _cached(function: Function, **options: Any) -> Function:
    dispatcher: Any = _compiled(function, nogil=True, **options)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile with strict IEEE arithmetic, cached on disk, releasing the GIL."""
    return _cached(function)


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but free to reorder sums, so that their loops vectorise."""
    return _cached(function, fastmath=_VECTOR_MATH)


def inlined(function: Function) -> Function:
    """A step of a kernel: always inlined into its caller, and never reordered."""
    return _compiled(function, forceinline=True, fastmath={"contract"}, no_cpython_wrapper=True)


def subroutine(function: Function) -> Function:
    """A strict part of a kernel that allocates nothing, and so counts no references."""
    return _compiled(function, **_SUBROUTINE)


def vector_subroutine(function: Function) -> Function:
    """Like `subroutine`, but free to reorder sums."""
    return _compiled(function, **_SUBROUTINE, fastmath=_VECTOR_MATH)


def compact(function: Function) -> Function:
    """A subroutine that compiles several times sooner: its loops are not unrolled or vectorised.

    It suits code that is written on lanes, and long chains of calls.
    """
    step: Any = _compiled(
        function, **_SUBROUTINE, fastmath={"contract"}, pipeline_class=_StepCompiler
    )
    # Or Numba would compile it anew for each constant that it is called with.
    template, unliteral = step.get_call_template, cast(Any, numba.types).unliteral
    step.get_call_template = lambda kinds, named: template([*map(unliteral, kinds)], named)
    return cast(Function, step)
