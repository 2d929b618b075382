"""The options of a choice, typed again for a study that has results."""

import json
from pathlib import Path

import pytest

from botui import Choice, Study
from botui.study import Store

GOAL = ["--minimize", "y", "--study", "s"]
COMMAND = ["--", "sh", "-c", "echo y={trial} {d}"]


def run(call, options, *flags):
    done = call("run", "-p", f"d={options}", *GOAL, *flags, *COMMAND)
    assert done.returncode == 0, done.stderr
    return Store.open("s").state


@pytest.mark.parametrize(
    ("typed", "options"),
    [
        (["4,8", "4,8,none"], [4, 8, "none"]),
        (["auto,16,32", "16,32"], ["16", "32"]),
        (["0.10,8", "0.10,16,none"], [0.1, 16, "none"]),
        (["auto,16", "16,64"], ["16", "64"]),
        (["4,8", "none", "4,none"], [4, "none"]),
        (["4..5:int", "4,none"], [4, "none"]),
        (["a,b", "4,8"], [4, 8]),
    ],
)
def test_a_number_stays_what_it_was_whatever_stands_beside_it(call, typed, options):
    for text in typed:
        choice = run(call, text, "-n", 2).space["d"]
    assert json.dumps(choice.options) == json.dumps(options)
    assert ",".join(map(choice.format_value, choice.options)) == typed[-1]


def test_only_the_new_option_is_run(call):
    run(call, "4,8", "--start", "d=4", "--exact")
    state = run(call, "4,8,none", "--start", "d=4")
    assert [trial.params["d"] for trial in state.trials.values()] == [4, 8, "none"]


def test_an_update_keeps_the_options_too(call):
    run(call, "4,8", "-n", 1)
    call("new", "s", "--update", "-p", "d=4,8,none")
    assert Store.open("s").state.space["d"].options == (4, 8, "none")


def test_the_options_of_a_python_study_can_be_typed(call):
    study = Study({"d": Choice([None, True])}, metric="y", direction="minimize", path="s")
    study.add({"d": None}, 1)
    assert run(call, "None,True,auto", "-n", 1).space["d"].options == (None, True, "auto")


def test_a_study_without_trials_takes_the_options_as_typed(call):
    call("new", "s", "-p", "d=4,8,1o", "--minimize", "y")
    assert run(call, "4,8,16", "-n", 1).space["d"].options == (4, 8, 16)


def test_descriptors_follow_their_options(call):
    Path("d.csv").write_text("d,size\n4,1.5\n8,7\nnone,3\n")
    run(call, "4,8", "-n", 1)
    choice = run(call, "4,8,none", "-n", 1, "--describe", "d=d.csv").space["d"]
    assert choice.descriptors.column("size") == {4: 1.5, 8: 7, "none": 3}
