"""A sweep that botui writes is read back as the very same options."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from botui.core.errors import BotuiError
from botui.request.run import parse_run_options
from botui.request.sweep import read_sweep
from botui.request.sweep_writer import sweep_text, write_new_sweep

AWKWARD = st.text("a 1'\"\\,=#[]{}$|;.\t\n\x1b\x7fé日", max_size=6)
WORD = AWKWARD.map(lambda text: "w" + text.replace("\n", "").replace("=", "") + "z")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)
@given(
    words=st.lists(AWKWARD, max_size=3),
    name=st.sampled_from(["x", "jobs", "a.b", "é"]),
    options=st.lists(WORD, min_size=1, max_size=3, unique=True),
    metric=WORD,
    text=WORD,
    timeout=st.sampled_from(["90s", "1h30m", "250ms", "2h"]),
)
def test_awkward_text_survives_the_file(tmp_path, words, name, options, metric, text, timeout):
    typed = {
        "argv": ("prog", f"{{{name}}}", *words),
        "specs": [
            f"{name}=" + ",".join('"{}"'.format(option.replace('"', '""')) for option in options),
            "r=1e-5..1:log",
        ],
        "maximize": [metric],
        "minimize": ["cost"],
        "require": [text],
        "where": [text, "r < 1"],
        "starts": [{name: options[0]}],
        "patterns": [f"{metric}= {text}(\\S+)"],
        "env": [f"V={text} "],
        "timeout": timeout,
        "trials": 7,
        "stop_early": False,
    }
    try:
        wanted = parse_run_options(typed, ["maximize", "minimize"])
    except BotuiError:
        return  # the command line refuses these options too
    path = tmp_path / "sweep.toml"
    path.write_text(sweep_text(wanted), "utf-8")
    assert replace(read_sweep(str(path)), study=None, folder=None) == wanted


def test_a_plain_sweep_reads_as_one_written_by_hand_and_replaces_no_file(tmp_path):
    typed = {"argv": ("./a", "-r", "{r}"), "specs": ["r=1..8:int"], "minimize": ["t"], "patterns": [r"t=in (\S+)"]}
    path = str(tmp_path / "a.toml")
    write_new_sweep(path, parse_run_options(typed, None))
    with pytest.raises(BotuiError, match="exists"):
        write_new_sweep(path, parse_run_options({"trials": 3}, None))
    assert Path(path).read_text() == (
        'command = "./a -r {r}"\nminimize = "t"\n\n[parameters]\nr = "1..8:int"\n\n[pattern]\nt = \'in (\\S+)\'\n'
    )
