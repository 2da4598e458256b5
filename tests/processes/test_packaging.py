"""The story, from an installed package and outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.browser.test_story import walk_the_story

ROOT = Path(__file__).parents[2]
UV = [sys.executable, "-m", "uv"]
pytestmark = pytest.mark.packaging


def wheel(folder):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_runs_the_story(source, tmp_path, browser, install, model):
    venv = tmp_path / "venv"
    subprocess.run([*UV, "venv", "-q", "--python", sys.executable, venv], check=True)
    locked = ["-c", ROOT / "requirements.lock"]
    subprocess.run([*UV, "pip", "install", "-q", "--python", venv, *locked, source(tmp_path)], check=True)
    walk_the_story(
        browser.page(), install(program=venv / "bin/teamup", TEAMUP_EGRESS_ALLOW="").serve(), model
    )
