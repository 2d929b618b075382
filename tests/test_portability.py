"""What would break on Windows, as far as any system can tell. test_windows.py has the rest."""

import re
import subprocess
import sys
from pathlib import Path

from botui.cli import POSIX_VERBS, botui

ROOT = Path(__file__).parents[1]


def test_every_module_loads_without_what_windows_lacks():
    script = """
import importlib, os, pkgutil, signal, sys
import filelock, psutil, textual.app  # these know for themselves where they are
import botui
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios"]))
del signal.SIGHUP, signal.SIGKILL, os.getuid, os.killpg
for module in pkgutil.walk_packages(botui.__path__, "botui."):
    if not module.name.startswith("botui.sampler") and not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""
    if sys.platform == "win32":
        script = re.sub("^del .*", "", script, flags=re.MULTILINE)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_examples_are_quoted_for_every_shell():
    """cmd knows no single quotes, PowerShell takes backticks and $ for its own, and its version 5.1 drops a bare ""."""
    texts = [page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]]
    texts += [verb.help for verb in botui.commands.values()]
    portable = "|".join(botui.commands.keys() - set(POSIX_VERBS))
    examples = re.findall(rf"^ *botui (?:{portable}) .*", "\n".join(texts), re.MULTILINE)
    assert len(examples) > 20
    portable_quoting = re.compile(r'(?<==)""|"[^"`$]+"')
    assert [line for line in examples if re.search("['`$\"]", portable_quoting.sub("", line))] == []
