"""`botui learn` without a screen: as JSON and as plain text."""

import json
from typing import get_args

import moocore
import pytest

from botui.cli.verbs.learn import learn
from botui.core.strategy import AcquisitionName, KernelName


def test_json_has_the_trials_the_next_sample_and_the_curves(botui):
    result = json.loads(botui("learn", "--steps", 4, "--json").stdout)
    assert result["direction"] == "maximize"
    assert [trial["state"] for trial in result["trials"]] == ["done"] * 7
    assert result["best"]["params"]["x"] == pytest.approx(133 / 199)
    assert result["next"]["x"] == pytest.approx(143 / 199)
    assert {name: len(curve) for name, curve in result["curves"].items()} == dict.fromkeys(
        ["x", "mean", "sd", "acquisition"], 200
    )


def test_every_option_reaches_the_lesson(botui):
    options = ["--range", "-2..2", "--minimize", "--noise", 0.1, "--seed", 3, "--json"]
    options += ["--acquisition", "ucb", "--kappa", 3, "--length-scale", 0.5]
    result, again = (json.loads(botui("learn", "--formula", "sin(3*x) + x^2", *options).stdout) for _ in range(2))
    curves = result["curves"]
    assert result == again
    assert [trial["params"]["x"] for trial in result["trials"]] == pytest.approx([-1.4, 0, 1.4])
    assert 0 < abs(result["trials"][1]["value"]) < 0.4
    assert curves["acquisition"] == pytest.approx(
        [3 * sd - mean for mean, sd in zip(curves["mean"], curves["sd"], strict=True)]
    )


def test_a_formula_and_its_range_as_a_textbook_writes_them(call):
    curves = json.loads(call("learn", "--formula", "y = sin(x)", "--range", "-pi..2*pi", "--json").stdout)["curves"]
    assert (curves["x"][0], curves["x"][-1]) == pytest.approx((-3.14159265, 6.2831853))


def test_without_a_terminal_it_prints_once(botui):
    done = botui("learn", "--steps", 4)
    assert done.returncode == 0 and "\x1b" not in done.stdout
    assert all(piece in done.stdout for piece in ("Gaussian process posterior", "Where should we", "0.668", "1.141"))
    assert botui(LC_ALL="C").stdout.isascii()


def test_the_tradeoff_has_two_curves_and_a_front(call):
    result = json.loads(call("learn", "tradeoff", "--steps", 6, "--json").stdout)
    assert list(result["curves"]) == ["x", "mean f", "sd f", "mean g", "sd g", "acquisition"]
    points = [[trial["metrics"]["f"], trial["metrics"]["g"]] for trial in result["trials"]]
    volume = moocore.hypervolume(points, ref=list(result["reference"].values()), maximise=[True, False])
    assert (result["best"], result["hypervolume"]) == (None, pytest.approx(volume))
    printed = call("learn", "tradeoff").stdout
    assert all(piece in printed for piece in ("f(x) ↑ better", "g(x) ↓ better", "hypervolume improvement", "● front"))


def test_the_tradeoff_takes_a_formula_and_noise(call):
    options = "--formula", "log(x - 0.3)", "--noise", 0.05, "--kernel", "matern52", "--steps", 8, "--json"
    trials = json.loads(call("learn", "tradeoff", *options).stdout)["trials"]
    assert all((trial["state"] == "failed") == (trial["params"]["x"] <= 0.3) for trial in trials)


def test_a_formula_that_is_undefined_in_places(botui):
    trials = json.loads(botui("learn", "--formula", "log(x - 0.5)", "--steps", 10, "--json").stdout)["trials"]
    assert all((trial["state"] == "failed") == (trial["params"]["x"] <= 0.5) for trial in trials)
    assert sum(trial["state"] == "done" for trial in trials) >= 6


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["peeks"], "'peaks'"),
        (["--range", "2..1"], "reversed"),
        (["--range", "1-2"], "'1-2'"),
        (["--length-scale", "-1"], "length scale"),
        (["--noise", "nan"], "--noise"),
        (["--formula", "sin(x"], "syntax"),
        (["--formula", "9**9**9"], "too large"),
        (["--acquisition", "best"], "'best'"),
        (["tradeoff", "--acquisition", "ucb"], "hypervolume"),
        (["tradeoff", "--xi", "0.1"], "hypervolume"),
        (["hartmann", "--formula", "x"], "several inputs"),
    ],
)
def test_bad_input_gets_one_sentence(call, args, cause):
    done = call("learn", *args)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


@pytest.mark.parametrize(("name", "kind"), [("kernel", KernelName), ("acquisition", AcquisitionName)])
def test_the_choices_are_those_of_a_strategy(name, kind):
    """`learn` lists its choices itself, since to import them would slow every --help."""
    option = next(param for param in learn.params if param.name == name)
    assert tuple(option.type.choices) == get_args(kind)
