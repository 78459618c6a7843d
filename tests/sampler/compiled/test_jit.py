"""The kernels' cache, seen from fresh processes on a small copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sampler

CALLEE = "from sampler.compiled.jit import inlined\n@inlined\ndef offset():\n    return {}\n"
CALLER = """from sampler import callee
from sampler.compiled.jit import kernel
@kernel
def shifted(x):
    return x + callee.offset()
"""
PROGRAM = "from sampler.caller import shifted; print(shifted(1), len(shifted.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    shutil.copytree(Path(sampler.__file__).parent / "compiled", tmp_path / "sampler/compiled")
    (tmp_path / "sampler/__init__.py").touch()
    (tmp_path / "sampler/caller.py").write_text(CALLER)
    (tmp_path / "sampler/callee.py").write_text(CALLEE.format(10))
    return tmp_path


def result_and_hits(package):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(package / "cache")}
    command = [sys.executable, "-B", "-c", PROGRAM]
    output = subprocess.check_output(command, cwd=package, env=environment, text=True)
    return tuple(map(int, output.split()))


def test_only_an_edit_to_an_imported_file_compiles_a_kernel_again(package):
    assert result_and_hits(package) == (11, 0)
    (package / "sampler/unrelated.py").write_text("x = 1\n")
    assert result_and_hits(package) == (11, 1)
    (package / "sampler/callee.py").write_text(CALLEE.format(20))
    assert result_and_hits(package) == (21, 0)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_cache_is_filled_again(package, suffix):
    result_and_hits(package)
    (file,) = (package / "cache").rglob(f"*.{suffix}")
    os.truncate(file, file.stat().st_size // 2)
    assert result_and_hits(package) == (11, 0)
    assert result_and_hits(package) == (11, 1)
