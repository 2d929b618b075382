"""Asking once which line is the result, and reading earlier trials again so that none is wasted."""

import re
import shlex
from pathlib import Path

import pytest

from botui import Study
from botui.run.metrics import logs

EPOCHS = "epoch 1 loss: 0.8\nepoch 2 loss: 0.31\n"


@pytest.fixture
def tune(call):
    """Runs a command that prints `out-TRIAL` if there is such a file, and else `out`, and notes each trial in `ran`."""
    script = "echo {trial} >> ran; cat out-{trial} 2> /dev/null || cat ${OUT:-out}; : {x}"

    def run(printed, *flags, trials=2):
        if printed:
            Path("out").write_text(printed)
        goal = [] if {"--minimize", "--maximize"} & {*flags} else ["--minimize", "loss"]
        return call("run", "-p", "x=0..1", *goal, "-n", trials, *flags, "--", "sh", "-c", script)

    return run


def trials():
    (path,) = Path().glob("*.botui.jsonl")
    return Study.open(path).trials


def options(done):
    """The flags that a question offers, by the line and the note above them."""
    return {
        line: shlex.split(flags) for line, flags in re.findall(r"^  (\S.*)\n      (--.*)", done.stderr, re.MULTILINE)
    }


@pytest.mark.parametrize(
    "printed",
    [
        "Test loss: 0.31\nclass 0 loss: 0.99\nclass 1 loss: 0.4\n",
        EPOCHS + "Saved checkpoint, loss: 0.2\n",
        EPOCHS + "max loss: 9.0\n",
        EPOCHS + "baseline test loss: 0.05\n",
        EPOCHS + "loss: 0.9 (baseline)\n",
        EPOCHS + "top5 loss: 0.9\n",
        "initial loss: 2\n" + EPOCHS,
        "2027-01-01 10:00:01,123 INFO [val] epoch=1 loss=0.31\n2027-01-01 10:00:01,125 INFO [train] epoch=1 loss=0.1\n",
        "val loss: 0.31, train loss: 0.05\n",
        "data/val.csv loss: 0.31\ndata/train.csv loss: 0.05\n",
        "p50 loss: 0.31\np99 loss: 0.05\n",
        "loss: 0.31 (val)\nloss: 0.05 (train)\n",
        "epoch 1 class 0 loss: 0.31\nepoch 1 class 1 loss: 0.05\n",
        "{'loss': 0.31, 'fold': 0}\n{'loss': 0.05, 'fold': 1}\n",
        '{\n  "loss": 0.31,\n  "train": {\n    "loss": 0.1\n  }\n}\n',
        "val:\n  loss: 0.31\ntrain:\n  loss: 0.05\n",
        "\rEpoch 1:  50%|█████     | 1/2 [00:01<00:02, 9.5it/s, loss=0.31]\nsaved, loss=0.2\n",
    ],
)
def test_one_question_with_an_option_to_copy(tune, printed):
    asked = tune(printed)
    assert asked.returncode == 2 and options(tune(None)) == options(asked) and Path("ran").read_text() == "0\n"
    meant = [flags for line, flags in options(asked).items() if "(0.31" in line or re.search(r"0\.31.*alone", line)]
    assert tune(None, *meant[0]).returncode == 0
    assert [(trial.id, trial.value, trial.ignored) for trial in trials()] == [(0, 0.31, False), (1, 0.31, False)]
    assert Path("ran").read_text() == "0\n1\n"
    assert tune(None, trials=3).returncode == tune(None, *meant[0], trials=4).returncode == 0
    assert [trial.value for trial in trials()] == [0.31] * 4

    next(Path().glob("*.botui.jsonl")).unlink()  # in a new study the option is no answer, and must work by itself
    assert tune(None, *meant[0], trials=1).returncode == 0 and trials()[0].value == 0.31


@pytest.mark.parametrize("epochs", [1, 3, 1500])
def test_folds_without_a_mean_are_offered_one(tune, epochs):
    steps = ["" if epochs == 1 else f"epoch {n} " for n in range(epochs)]
    asked = tune("".join(f"fold {fold} {step}loss: {loss}\n" for fold, loss in [(1, 0.2), (2, 0.9)] for step in steps))
    assert ["--result", "mean"] in options(asked).values()
    assert tune(None, "--result", "mean").returncode == tune(None, trials=3).returncode == 0
    assert [trial.value for trial in trials()] == pytest.approx([0.55] * 3) and Path("ran").read_text() == "0\n1\n2\n"


def test_the_answer_keeps_the_curve_of_a_first_trial_with_much_output(tune):
    asked = tune("noise\n" * 300_000 + "lr found, loss: 3\n" * 2 + EPOCHS + "noise\n" * 300_000, trials=1)
    tune(None, *list(options(asked).values())[-1], trials=1)
    assert [(trial.value, trial.curve) for trial in trials()] == [(0.31, [0.8, 0.31])]


def test_a_pattern_of_the_users_own_is_an_answer_too(tune):
    tune(EPOCHS + "max loss: 9\nscore 7\n")
    assert tune(None, "--pattern", r"loss=score (\d+)").returncode == tune(None, trials=3).returncode == 0
    assert [trial.value for trial in trials()] == [7] * 3 and Path("ran").read_text() == "0\n1\n2\n"


def test_trials_that_are_running_at_a_question_finish_and_count(tune):
    asked = tune(EPOCHS + "max loss: 9\n", "-j", 3, trials=3)
    tune(None, *next(iter(options(asked).values())), "-j", 3, trials=3)
    assert [trial.value for trial in trials()] == [0.31] * 3 and len(Path("ran").read_text().split()) == 3


def test_a_script_that_is_mended_instead_runs_anew(call):
    command = ["run", "-p", "x=0..1", "--minimize", "loss", "-n", 1, "--", "sh", "t.sh", "{x}"]
    Path("t.sh").write_text("echo val loss: 1; echo train loss: 2")
    assert call(*command).returncode == 2
    Path("t.sh").write_text("echo val loss: 3")
    assert call(*command).returncode == 0 and [trial.value for trial in trials()] == [3]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("test loss: 0.31", "train loss: 0.2"),
        (EPOCHS + "final loss: 0.31", EPOCHS.strip()),
        ("loss: 0.31 (ms)", "loss: 0.2 (s)"),
        ("loss: 0.31 items per second", "loss: 0.2 items per minute"),
        ("0.31", "train loss: 0.2"),
        (EPOCHS.strip(), EPOCHS + "epoch 3 finetune loss: 0.2"),
    ],
)
def test_a_later_trial_in_another_form_stops_the_run_and_shows_both(tune, first, second):
    Path("out-1").write_text(second)
    stopped = tune(first, trials=3)
    assert stopped.returncode == 2 and all(repr(each.split("\n")[-1]) in stopped.stderr for each in (first, second))
    assert [trial.ignored for trial in trials()] == [False, True]
    Path("out-3").write_text(second)
    assert tune(None, "--resume", trials=4).returncode == 0
    assert [(trial.state, trial.ignored) for trial in trials()] == [("done", False)] * 4


@pytest.mark.parametrize(
    ("first", "second", "value"),
    [
        ("val loss: 0.31", "val loss: nan\ntrain loss: 0.2", None),
        ("val loss: 0.31", "train loss: nan", None),
        (EPOCHS, "epoch 1 loss: 0.1\nepoch 2 [diverged] loss: nan", None),
        (EPOCHS, "epoch 1 loss: 0.1\nDiverged, loss: nan", None),
        (EPOCHS, EPOCHS + "Saved epoch 2, loss: 0.1", 0.31),
        ("loss: 0.31", "loss: 0.2\nSaved checkpoint, loss: 0.1", 0.2),
        ("run a3f9 in /tmp/x loss: 0.31 ok=True", "run 77bc in /tmp/y loss: 0.2 ok=False", 0.2),
        ("epoch 1 loss: 0.31", "epoch 1 loss: 0.31\nepoch 2 loss: 0.2 (best)", 0.2),
    ],
)
def test_a_later_trial_that_diverges_or_adds_lines_does_not_stop_the_run(tune, first, second, value):
    Path("out-1").write_text(second)
    assert tune(first).returncode == 0 and [trial.value for trial in trials()] == [0.31, value]


def test_a_line_may_name_its_trials_options(call):
    done = call("run", "-p", "solver=adam,sgd", "--minimize", "loss", "--", "echo", "with {solver} loss: 1 by {solver}")
    assert done.returncode == 0 and [trial.value for trial in trials()] == [1, 1, 1, 1]


def test_forms_that_agree_by_chance_are_asked_about_once_they_differ(tune):
    Path("out-0").write_text("train loss: 0\nval loss: 0\n")
    asked = tune("train loss: 0.1\nval loss: 0.31\n", "--study", "s.botui.jsonl")
    assert tune(None, *options(asked)["val loss: 0.31  (0.31, val loss)"], "--study", "s.botui.jsonl").returncode == 0
    assert [trial.value for trial in trials()] == [0, 0.31]


@pytest.mark.parametrize("noise", [0, logs.MAX_LOG_BYTES])
def test_a_last_value_that_is_not_the_best_gets_one_warning_and_a_way_to_take_the_best(tune, caplog, noise):
    Path("out-0").write_text("loss: 0.6\nloss: 0.300\nloss: 0.301\n")
    tune("loss: 0.6\nloss: 0.2\nloss: 0.5\n" + "x" * noise, trials=3)
    assert caplog.text.count("--result best") == 1 and "Trial 1 ended at loss 0.5" in caplog.text
    assert tune(None, "--result", "best", trials=4).returncode == tune(None, trials=5).returncode == 0
    assert [trial.value for trial in trials()] == [0.3, 0.2, 0.2, 0.2, 0.2] and caplog.text.count("--result best") == 1


@pytest.mark.parametrize("noise", [3_000, logs.MAX_LOG_BYTES])
def test_a_metric_that_becomes_the_objective_was_read_by_the_same_rule(tune, noise):
    tune("loss: 1\nacc: 0.5 (best acc: 0.99)\n" + "x" * noise, "--study", "s.botui.jsonl")
    assert tune(None, "--maximize", "acc", "--resume", "--study", "s.botui.jsonl", trials=3).returncode == 0
    assert [trial.value for trial in trials()] == [0.5] * 3


def test_a_label_for_the_metric_answers_too(tune):
    tune("train loss: 0.1\nval loss: 0.31\n")
    assert tune(None, "--minimize", "val loss").returncode == 0
    assert [trial.value for trial in trials()] == [0.31] * 2 and Path("ran").read_text() == "0\n1\n"


def test_lines_that_were_passed_over_do_not_continue_a_curve(tune):
    asked = tune(EPOCHS + "epoch 3 finetune loss: 0.2\nepoch 4 finetune loss: 0.1\n")
    assert tune(None, *next(iter(options(asked).values()))).returncode == 0
    assert [trial.value for trial in trials()] == [0.31] * 2


def test_an_offered_pattern_allows_a_new_mark_at_the_end_of_its_line(tune):
    Path("out-1").write_text("epoch 1 loss: 0.8\nepoch 2 loss: 0.2 (best)\nepoch 2 loss: 0.9 (ema)\n")
    asked = tune(EPOCHS + "epoch 2 loss: 0.9 (ema)\n")
    assert tune(None, *next(iter(options(asked).values()))).returncode == 0
    assert [trial.value for trial in trials()] == [0.31, 0.2]


def test_a_corrected_answer_reads_the_earlier_trials_again(tune):
    study = "--study", "s.botui.jsonl"
    first, second = options(tune(EPOCHS + "max loss: 9\n", *study)).values()
    tune(None, *first, *study)
    refused = tune(None, *second, *study, trials=3)
    assert refused.returncode == 2 and "your earlier answer" in refused.stderr
    assert tune(None, *second, *study, "--resume", trials=3).returncode == tune(None, *study, trials=4).returncode == 0
    assert [trial.value for trial in trials()] == [9] * 4


def test_a_second_question_keeps_the_first_answer(tune):
    Path("out-1").write_text(EPOCHS + "Gave up, final loss: 0.4\n")
    *_, first = options(tune(EPOCHS + "Converged, final loss: 0.3\n")).values()
    asked = tune(None, *first)
    assert "Leave out the --pattern" in asked.stderr and tune(None, *first).stderr == tune(None).stderr
    assert tune(None, *list(options(asked).values())[-1], trials=3).returncode == 0
    assert [trial.value for trial in trials()] == [0.3, 0.4, 0.3]


def test_the_best_of_a_curve_follows_the_direction(tune):
    study = "--study", "s.botui.jsonl"
    tune("loss: 0.6\nloss: 0.2\nloss: 0.5\n", "--result", "best", *study)
    assert tune(None, "--maximize", "loss", "--resume", *study, trials=3).returncode == 0
    assert [trial.value for trial in trials()] == [0.6] * 3


def test_result_does_not_pool_lines_with_other_words(tune):
    asked = tune("loss: 0.31 (val)\nloss: 0.05 (train)\n", "--result", "best")
    assert asked.returncode == 2 and all(flags[0] == "--pattern" for flags in options(asked).values())


def test_an_unfinished_bar_of_keras_is_no_step(tune):
    epoch = "\r1/5 ━━━━ 0s 2ms/step - loss: 0.01\nSaving\n\b\b\r5/5 ━━━━ 0s 4ms/step - loss: {}\n"
    assert tune(epoch.format(0.3) + epoch.format(0.4), "--result", "best", trials=1).returncode == 0
    assert [(trial.value, trial.curve) for trial in trials()] == [(0.3, [0.3, 0.4])]


def test_the_option_of_a_mean_says_all_that_it_does(tune):
    folds = "".join(f"fold {n} acc: {n}\n" for n in range(3_000))
    asked = tune(EPOCHS + folds, "--minimize", "loss", "--maximize", "acc")
    assert "(the mean of all such lines; loss is then averaged too)" in asked.stderr


def test_long_output_is_read_again_through_a_link_to_the_study(tune):
    tune("loss: 0.6\nloss: 0.2\nloss: 0.5\n" + "x" * 3_000 + "\n", "--study", "s.botui.jsonl")
    Path("link").symlink_to("s.botui.jsonl")
    assert logs.whole_output(Path("link"), trials()[0]).startswith("loss: 0.6")
