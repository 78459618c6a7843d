"""The package works outside the checkout. Its dependencies are borrowed from this environment."""

import subprocess
import sys
import sysconfig

import pytest

from tests.support.requests import LINE, SCOTCH
from tests.support.server import ROOT, environment


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_bayesd_fits_scotch(source, tmp_path):
    def run(*command):
        variables = environment({}) | {"PYTHONPATH": ""}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(sys.executable, "-m", "venv", "venv")
    pip = tmp_path / "venv" / "bin" / "pip"
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", ROOT)
        [requirement] = tmp_path.glob("*.whl")
    run(pip, "install", "--no-deps", requirement)
    assert "succeeded" in run(pip.with_name("bayesd"), "fit", SCOTCH, "--out", "out")
    assert (tmp_path / "out" / "report.html").stat().st_size > 100_000
    script = f"""import bayesd
with bayesd.local() as server:
    print(server.regression("y ~ x", {str(LINE)!r}).status)"""
    assert run(pip.with_name("python"), "-c", script) == "succeeded\n"
