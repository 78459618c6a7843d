"""The docs say what the program does."""

import json
import re
import subprocess

import pytest

import bayesd
from runtime.settings import Settings
from service import VERSION
from tests.support.programs import program
from tests.support.server import ROOT, Server

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def roughly(value):
    """Another kind of CPU gives other draws, so an estimate may be off by Monte Carlo error."""
    return pytest.approx(value, rel=0.03, abs=0.02) if isinstance(value, float) else value


def test_every_file_that_states_the_version_agrees():
    assert bayesd.__version__ == VERSION
    assert f"\nversion: {VERSION}\n" in (ROOT / "CITATION.cff").read_text()
    assert f"\n## {VERSION}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_every_setting_is_documented():
    documented = set(
        re.findall(r"^\| `BAYESD_(\w+)`", (ROOT / "docs/operation.md").read_text(), re.M)
    )
    assert documented == {name.upper() for name in Settings.model_fields} | {"API_KEY"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_requests_in_the_readme_give_the_answers_shown(tmp_path):
    program("curl")
    examples = re.findall(
        r"```sh\n([^`]*curl [^`]*)```\s*```json\n([^`]*)```", (ROOT / "README.md").read_text()
    )
    assert examples
    with Server(data_dir=tmp_path) as server:
        for commands, shown in examples:
            script = commands.replace("localhost:8000", server.url.removeprefix("http://"))
            printed = subprocess.check_output(["sh", "-ec", script], cwd=ROOT, text=True)
            rows = json.loads(printed[printed.rindex("[{") :])
            for row, shown_row in zip(rows, json.loads(shown), strict=True):
                assert row == {key: roughly(value) for key, value in shown_row.items()}
