"""The story, from an installed package and outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.browser.test_story import walk_the_story

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.packaging


def wheel(folder):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_runs_the_story(source, tmp_path, browser, install, model):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run(
        [venv / "bin/pip", "install", "-q", "-c", ROOT / "requirements.lock", source(tmp_path)], check=True
    )
    walk_the_story(
        browser.page(), install(program=venv / "bin/teamup", TEAMUP_EGRESS_ALLOW="").serve(), model
    )
