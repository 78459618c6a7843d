"""The examples in the client's docs run as they are written."""

import os
import re
import subprocess
import sys

import pytest

from tests.support.programs import eventually, program
from tests.support.server import ROOT, environment

README, MANUAL = ROOT / "client" / "README.md", ROOT / "docs" / "client.md"
WITH_CLIENT = {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "client")])}


def block(page, language, url=""):
    [text] = re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
    return text.replace("http://localhost:8000", url)


def run(*command, cwd, **variables):
    variables = environment({}) | {"PYTHONPATH": ""} | variables
    done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def numbers(text):
    return [float(each) for each in re.findall(r"-?\d+\.\d+", text)]


def test_the_manuals_example_runs_on_a_local_server_that_leaves_nothing(tmp_path):
    script = block(MANUAL, "python")
    printed = run(sys.executable, "-c", script, cwd=ROOT, TMPDIR=str(tmp_path), **WITH_CLIENT)
    assert re.search(r"0 +Glenlivet +Macallan", printed)
    assert list(tmp_path.glob("bayesd-*")) == []


def test_a_local_server_ends_with_the_process_that_started_it(tmp_path):
    script = (
        "import bayesd, os; server = bayesd.local(); print(*os.listdir(), flush=True); os._exit(0)"
    )
    printed = run(sys.executable, "-c", script, cwd=tmp_path, TMPDIR=str(tmp_path), **WITH_CLIENT)
    assert "bayesd-" in printed
    eventually(lambda: not list(tmp_path.glob("bayesd-*")))


def test_the_r_recipe_fits_and_predicts(running, tmp_path):
    script = tmp_path / "recipe.R"
    script.write_text(block(MANUAL, "r", running.url))
    printed = run(program("Rscript"), script, cwd=tmp_path, BAYESD_API_KEY=running.key)
    # Least squares gives -17.579 + 3.932 × speed, and so 65.0 at a speed of 21.
    prediction = printed[printed.rindex(" row ") :]
    assert numbers(prediction)[0] == pytest.approx(65.0, abs=0.5)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_readmes_example_runs_with_the_client_alone(source, running, tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    python = tmp_path / "venv" / "bin" / "python"
    pip = python, "-m", "pip"
    requirement = f"git+{ROOT.as_uri()}#subdirectory=client"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", README.parent, cwd=tmp_path)
        [requirement] = tmp_path.glob("*.whl")
    run(*pip, "install", "--no-compile", requirement, cwd=tmp_path)

    example = block(README, "python", running.url)
    printed = run(python, "-c", example, cwd=tmp_path, BAYESD_API_KEY=running.key)
    assert numbers(printed) == pytest.approx(numbers(block(README, "text")), abs=0.15)
    assert (tmp_path / "report.html").stat().st_size > 10_000
    with pytest.raises(AssertionError, match="`bayesd-client` alone can only `connect`"):
        run(python, "-c", "import bayesd; bayesd.local()", cwd=tmp_path)
