"""The program as a help_text: its help, options that are given twice, and what it loads."""

import re
import subprocess
import sys

import click
import pytest

from botui.cli import botui as group


@pytest.mark.parametrize("verb", group.commands)
def test_a_verb_is_listed_and_its_help_fits_and_has_every_option_once_and_an_example(call, verb):
    assert f"\n  {verb} " in call("--help").stdout
    help_text = call(verb, "--help").stdout
    text = help_text.partition("Example")[2]
    assert max(map(len, help_text.splitlines())) <= 80
    assert f"botui {verb} " in text
    listed = re.findall(r"^  (-[-\w]+)", text, re.MULTILINE)
    flags = [param.opts[0] for param in group.commands[verb].params if param.opts[0].startswith("-")]
    assert sorted(listed) == sorted([*flags, "-h"])


SINGLE_VALUED_OPTIONS = [
    (name, option.opts[0], getattr(option.type, "choices", ["1"])[0])
    for name, verb in group.commands.items()
    for option in verb.params
    if isinstance(option, click.Option) and not (option.multiple or option.is_flag)
]


@pytest.mark.parametrize(("verb", "option", "value"), SINGLE_VALUED_OPTIONS)
def test_no_option_is_dropped_in_silence(call, tmp_path, verb, option, value):
    done = call(verb, option, value, option, value, "s")
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert f"{option} is given 2 times" in done.stderr


def test_opposite_flags_are_refused(call):
    assert "--minimize or --maximize is given 2 times" in call("learn", "--minimize", "--maximize").stderr


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("from botui import Study, Real; Study({'x': Real(0, 1)}).ask()", "textual click"),
        ("import botui.cli", "numpy textual rich charset_normalizer"),
        (
            "from botui.ui.printout import as_text; from botui.lessons import LESSONS; LESSONS['peaks'].begin().ask()",
            "scipy",
        ),
        (
            "from botui.ui.printout import Session, as_text; from botui.lessons import LESSONS; "
            "lesson = LESSONS['tradeoff']; as_text(Session('', lesson.begin(), lesson))",
            "scipy",
        ),
        (
            "from botui.ui.printout import Session, as_text; from botui.lessons import LESSONS; "
            "lesson = LESSONS['peaks']; as_text(Session('', lesson.begin(), lesson))",
            "numpy.ma botui.study.running",
        ),
    ],
)
def test_nothing_heavy_is_loaded_before_it_is_needed(code, heavy):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert not set(heavy.split()) & set(loaded.split())


def test_status_loads_neither_textual_nor_scipy(call):
    call("run", "-p", "x=0..1", "--minimize", "y", "-n", 1, "--study", "s", "--", "echo", "{x}")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "botui", "status", "s"], capture_output=True, text=True
    )
    assert "Best" in done.stdout and "scipy" not in done.stderr and "textual" not in done.stderr
