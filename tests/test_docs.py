"""The manual's commands run, page by page in an empty folder, and its links lead somewhere."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import zipfile
from itertools import groupby
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
PLAIN = re.compile(r"""botui (?:[-\w .,:=/]|\{\w+\}|'[^']*'|"[^"$`\\!]*")+""")


@pytest.mark.skipif(not shutil.which("xz"), reason="needs xz")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if re.search("```(sh|python)", page.read_text("utf-8"))], ids=lambda page: page.stem
)
def test_the_commands_run(page, tmp_path, call, monkeypatch):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    namespace = {"__name__": "__main__"}  # a page's Python blocks build on each other
    for language, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title:
            (tmp_path / title).write_text(text, "utf-8")
        elif language == "python":
            exec(text, namespace)
        elif language == "sh":
            for commands, done in run(shortened(text), call):
                assert done.returncode == 0, commands + done.stderr


def shortened(text):
    """With fewer trials, and a smaller file to compress. Each trial of the examples takes seconds to train."""
    trials = 2 if re.search(r"python train\.py|network\.toml", text) else 4
    return re.sub(r"-n \d\d+", f"-n {trials}", text).replace('"$BASH"', shutil.which("xz"))


def run(text, call):
    """A call of botui that needs no shell is made in this process, which saves starting one."""
    for needs_shell, lines in groupby(text.replace("\\\n", "").splitlines(), lambda line: not PLAIN.fullmatch(line)):
        if needs_shell:
            script = "\n".join(lines)
            yield script, subprocess.run(["bash", "-ec", script], input="", capture_output=True, text=True)
        else:
            yield from ((line, call(*shlex.split(line)[1:])) for line in lines)


def test_the_page_on_the_command_line_is_up_to_date(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")  # the page must not follow the terminal
    script = runpy.run_path(str(ROOT / "docs" / "command_line.py"))
    assert script["PAGE"].read_text("utf-8") == script["page"](), "Run python docs/command_line.py"


def test_the_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)]+)", page.read_text("utf-8"))]
    assert links
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
    return anchor in (re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings)


def test_the_wheel_runs_with_its_themes_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    code = "from botui.ui import theme; print(theme.BUILT_IN_FOLDER.parent, *theme.load_palettes()[0])"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert printed == [str(tmp_path / "botui"), "dark", "light", "colour-blind", "high-contrast"]
    assert all(
        (tmp_path / "botui" / "ui" / name).exists() for name in ("app.tcss", "screens/dialogs.tcss", "help/views.md")
    )
