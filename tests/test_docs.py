"""The manual's commands run, page by page in an empty folder, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


@pytest.mark.skipif(not shutil.which("xz"), reason="needs xz")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```sh" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_the_commands_run(page, tmp_path):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path, dirs_exist_ok=True)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title:
            (tmp_path / title).write_text(text, "utf-8")
        elif language in ("sh", "python"):
            shortened = re.sub(r"-n \d\d+", "-n 4", text)
            argv = ["bash", "-ec", shortened] if language == "sh" else [sys.executable, "-c", text]
            done = subprocess.run(argv, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            assert done.returncode == 0, text + done.stderr


def test_the_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_the_wheel_runs_with_its_themes_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    code = "from botui.ui import theme; print(theme.BUILT_IN.parent, *theme.load()[0])"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert printed == [str(tmp_path / "botui"), "dark", "light", "colour-blind", "high-contrast"]
    assert all((tmp_path / "botui" / "ui" / name).exists() for name in ("app.tcss", "help.md"))
