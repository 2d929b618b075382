"""From what real programs print to a result and a curve."""

import random
from pathlib import Path

import pytest

from botui import Choice, Real, Study
from botui.core.definition import Definition
from botui.core.events import Told
from botui.core.goals import Objective
from botui.run.command import check_pattern
from botui.run.metrics.output import OutputReader, ReadingRules
from botui.study import unit_mismatch
from tests.stores import store_of

WARNING = "t.py:4: RuntimeWarning: overflow encountered in exp\n"


class Err(str):
    """A text that is printed to standard error."""


def run(*pieces, name="loss", pattern=None, result=None, cut=lambda: 2**16):
    """Read some printed texts in blocks whose sizes `cut` gives, and return the outcome and the steps sent live."""
    steps = []
    definition = Definition({"solver": Choice(["adam", "sgd"])}, (Objective(name, "minimize"),), 0)
    output = OutputReader(ReadingRules(definition, {name: pattern} if pattern else {}, result), steps.extend)
    for piece in pieces:
        data, at = piece.encode(), 0
        while at < len(data):
            output.feed(data[at : (at := at + cut())], not isinstance(piece, Err))
    output.feed(b"", True)
    output.feed(b"", False)
    return output.told(0, 1.0), steps


def bar(percent, postfix="", caption="Epoch"):
    return f"\r{caption}: {percent:3}%|{'█' * (percent // 10):10}| {percent}/100 [00:01<00:02, 9.5it/s{postfix}]"


@pytest.mark.parametrize(
    "pieces",
    [
        ["loss: 0.31\n", Err(WARNING + "  loss = 1 / (1 + np.exp(-z))\n  loss = criterion(y)\n")],
        ["loss: 0.31\n", Err("\rPlotting loss:   0%|   | 0/3 [00:00<?, ?it/s]\rPlotting loss: 100%|███| 3/3\n")],
        ["loss: 0.31\n", Err("\rloss: 3it [00:00, 9it/s]\nloss: 100% ━━━━━━\nloss: [=====>   ]\n")],
        ["loss: 0.31 (best loss: 0.2)\n"],
        ["loss: 0.31, best loss: 0.2 | train loss: 0.1\n"],
        ["val loss: 0.31 [was loss=0.5]\n"],
        ["{'train': {'loss': 0.1}, 'loss': np.float32(0.31), 'runs': [{'loss': 7}]}\n"],
        ['INFO {"loss": 0.31, "note": "a ) and loss=9", "train": {"loss": 0.1}}\n'],
        ['{"loss": 0.5}\n{\n  "loss": 0.31\n}\n'],
        ["Result(loss=0.31, train=Part(loss=0.1))\n"],
        ["epoch1 loss: 0.5\nepoch2 loss: 0.31\n"],
        ["took 900 ms loss: 0.5\ntook 1 s loss: 0.31\n"],
        ["[1] loss: 0.2\n[2] loss: 0.5\nBest iteration is:\n[1] loss: 0.31\n"],
        ["epoch 1 lr 3 loss: 0.5 (new best)\nepoch 2 lr 2 loss: 0.31\n"],
        ["epoch 1 step 9 loss: 0.5\nepoch 2 step 1 loss: 0.31\n"],
        ["Sun Jan 31 23:59:59 UTC 2027 loss: 0.5\nMon Feb  1 00:00:01 UTC 2027 loss: 0.31\n"],
        ["loss: mse\nloss: 0.31\nSGD(loss='hinge')\nconfig: loss=mse\nPer-class loss: [0.1, 0.5]\n"],
        ["loss:\n0.31\n"],
        ["\ufeffloss: 0.31\r\n"],
        ["\ufeff0.31\r\n"],
        *(
            [f"{log}epoch 1 loss: 0.6\n{log}epoch 2 loss: 0.5\n{log}{lead}loss: 0.31\n"]
            for lead in ("", "Best ", "Final test ", "validation ", "Result: ", "epoch 3 ")
            for log in ("", "2027-01-01 10:00:01,123 INFO ", "10:00:01 CET ", "INFO:root:", "[rank 0] ")
        ),
        ["epoch 3 loss: 0.5\nfinal loss: 0.31 after 3 epochs\n"],
        ["loss: 0.5\nfinal loss: 0.31\n"],
        ["fold 1 val loss: 0.5\nfold 2 val loss: 0.12\nmean val loss: 0.31 +/- 0.2\n"],
        ["epoch 1 train loss: 0.6\nepoch 2 train loss: 0.5\ntest loss: 0.31\n"],
        ["loss: 0.31\n", Err("INFO loss: 0.3100\n")],
        [Err("INFO epoch 3 loss: 0.5\n"), "loss: 0.31\n"],
    ],
)
def test_the_value_comes_from_the_line_that_is_meant(pieces):
    told, _ = run(*pieces)
    assert (told.failure, told.metrics["loss"]) == (None, 0.31) and "0.31" in told.lines["loss"]


@pytest.mark.parametrize(
    "last",
    ["NA", "∞", "-∞", "", " acc: 0.9", "[0.3, 0.2]", "[]", "tensor([0.3, 0.2])", "<NA>", "diverged", "?", "55/100"],
)
@pytest.mark.parametrize("lead", ["", "final ", "epoch 2 "])
def test_a_last_value_that_is_no_number_fails_the_trial(lead, last):
    told, _ = run(f"epoch 1 loss: 2.3\n{lead}loss: {last}\n")
    assert told.failure and not told.transcript and "loss" not in told.metrics


@pytest.mark.parametrize(
    ("printed", "name"),
    [
        ("val loss: 0.31\ntrain loss: 0.05\n", "val loss"),
        ("epoch 1, val loss: 0.31, train loss: 0.05\n", "val loss"),
        ("1 train loss: 9, val loss: 9\n2 train loss: 0.05, val loss: 0.31\n", "val loss"),
        ("p50 loss: 0.31\np99 loss: 0.05\n", "p50 loss"),
        ("[val] epoch=1 loss=0.31\n[train] epoch=1 loss=0.05\n", "val loss"),
        ('{"split": "val", "loss": 0.31}\n{"split": "train", "loss": 0.05}\n', "val loss"),
        ("{'val': {'loss': 0.31}, 'train': {'loss': 0.05}}\n", "val.loss"),
        ('{\n "val": {\n  "loss": 0.31\n },\n "train": {\n  "loss": 0.05\n }\n}\n', "val.loss"),
        ("val:\r\n  loss: 0.31\r\ntrain:\r\n  loss: 0.05\n", "val.loss"),
        ("epoch 1 val loss: 0.6\nepoch 2 val loss: 0.31\ntest loss: 0.05\n", "val loss"),
    ],
)
def test_two_meanings_are_a_question_and_the_name_picks_one(printed, name):
    assert run(printed)[0].transcript
    assert run(printed, name=name)[0].metrics[name] == 0.31


@pytest.mark.parametrize(("result", "loss", "acc"), [(None, 0.5, 3), ("best", 0.2, 2), ("mean", 1.3 / 3, 2)])
def test_every_metric_of_a_curve_is_taken_at_the_same_step(result, loss, acc):
    told, steps = run("loss: 0.6 acc: 1.0\nloss: 0.2 acc: 2.0\nloss: 0.5 acc: 3.0\nsize: 7\n", result=result)
    assert told.metrics == pytest.approx({"loss": loss, "acc": acc, "size": 7}) and steps == [0.6, 0.2, 0.5]


def test_the_best_of_a_curve_is_finite_and_in_one_unit():
    assert run("loss: 0.6\nloss: 0.2\nloss: nan\n", result="best")[0].metrics == {"loss": 0.2}
    for printed, result in (
        ("loss: 0.6\nloss: nan\n", "mean"),
        ("loss: nan\nloss: nan\n", "best"),
        ("loss: inf\nloss: -inf\n", "mean"),
    ):
        assert run(printed, result=result)[0].failure == "not-finite"
    assert "its unit changes" in run("loss: 900ms\nloss: 1.2s\n", result="best")[0].reason


@pytest.mark.parametrize(
    ("trainer", "name", "steps", "result"),
    [
        ("keras", "val_loss", 4, 0.1604),
        ("keras", "loss", 4, 0.1705),
        ("lightning", "val_loss", 4, 1.06),
        ("transformers", "eval_loss", 4, 2.305),
        ("xgboost", "validation_1-mlogloss", 30, 0.16114),
        ("lightgbm", "multi_logloss", 40, 0.135795),
        ("scikit-learn", "loss", 12, 0.07403128),
    ],
)
def test_the_recorded_output_of_real_trainers_needs_no_question(trainer, name, steps, result):
    printed = (Path(__file__).parents[2] / "fixtures" / "trainers" / f"{trainer}.txt").read_bytes().decode()
    told, curve = run(printed, name=name)
    assert (told.metrics[name], len(curve), curve[-1]) == (result, steps, result)


def lightning(epoch, old, new):
    checking = f"\n{bar(50, caption='Validation')}\x1b[A" * epoch
    return bar(0, old, f"Epoch {epoch}") + bar(100, old, f"Epoch {epoch}") + checking + bar(100, new, f"Epoch {epoch}")


CURVES = {
    "tqdm": ("loss", [Err(bar(10, ", loss=9") + bar(100, f", loss=0.{n}") * 2 + "\n") for n in (3, 2, 1)]),
    "tqdm erased": ("loss", [Err(bar(10, ", loss=9") + bar(90, f", loss=0.{n}") + "\r   \r") for n in (3, 2, 1)]),
    "lightning": (
        "v",
        [lightning(1, "", ", v=0.3"), lightning(2, ", v=0.3", ", v=0.2"), lightning(3, ", v=0.2", ", v=0.1")],
    ),
    "json": ("val.loss", [f'{{"val": {{"loss": 0.{n}}}, "loss": 7}}\n' for n in (3, 2, 1)]),
    "both streams": ("loss", [it for n in (3, 2, 1) for it in (f"loss: 0.{n}\n", Err(f"INFO loss: 0.{n}\n"))]),
    "one held back": ("loss", [Err("loss: 0.3\nloss: 0.2\nloss: 0.1\n"), "loss: 0.3\nloss: 0.2\nloss: 0.1\n"]),
    "two handlers": ("loss", [f"loss: 0.{n}\nINFO:root:loss: 0.{n}\n" for n in (3, 2, 1)]),
    "summary": ("loss", [*(f"epoch {n} loss: 0.{n}\n" for n in (3, 2, 1)), "final loss: 0.1\n"]),
    "bare": ("loss", ["starting at 12:30\n0.3\r\n 0.2\nhalf way\n0.1"]),
}


@pytest.mark.parametrize(("name", "pieces"), CURVES.values(), ids=CURVES)
def test_steps_as_trainers_print_them_wherever_the_blocks_end(name, pieces):
    rng = random.Random(0)
    for most in 2**16, 1, 3, 10, 30, 100:
        told, steps = run(*pieces, name=name, cut=lambda: rng.randint(1, most))  # noqa: B023
        assert steps == [0.3, 0.2, 0.1] and told.metrics[name] == 0.1


def test_any_jumble_gives_the_same_however_it_is_cut():
    parts = [
        "loss: ",
        "loss=",
        "0.5",
        "7",
        "\n",
        "\n",
        "\r",
        "\b",
        "\x1b[A",
        " ",
        "val ",
        "(",
        "é",
        "x" * 70,
        "val:\n ",
    ]
    parts += [bar(10), bar(90, ", loss=3"), bar(20, ", loss=4"), "\n3\n"]
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices(parts, k=25))
        assert repr(run(text)[0]) == repr(run(text, cut=lambda: rng.randint(1, 20))[0]), repr(text)


def test_a_step_comes_as_its_line_ends_and_a_plateau_is_steps_too():
    steps = []
    output = OutputReader(
        ReadingRules(Definition({}, (Objective("y", "minimize"), Objective("z", "minimize")), 0)), steps.extend
    )
    output.feed(b"y: 5 z: 6\n", True)
    for count in 2, 3:
        output.feed(b"y: 5 z: 6\n", True)
        assert steps == [5] * count


def test_a_long_line_is_kept_in_part():
    line = run("x" * 5000 + " loss: 0.31 " + "y" * 5000)[0].lines["loss"]
    assert len(line) < 210 and "loss: 0.31" in line


@pytest.mark.parametrize(
    ("pattern", "printed", "value", "unit"),
    [
        (r"p99\s+([\d.]+)", "p50  1ms\np99  2.5ms\nloss: 7\n", 2.5, "ms"),
        (r"p99\s+(\S+)", "\x1b[1mp99\x1b[0m 2.5ms\r\n", 2.5, "ms"),
        (r"p99\s+([\d.]+)", "p99 1.2e-05\n", 1.2e-5, ""),
        (r"\d+(?= passed$)", "3 failed, 40 passed\r\n", 40, ""),
        (r"^right: (\d+)/", "right: 55/100\n", 55, ""),
        (r"^loss: (\S+)", "loss: 0.31\ntrain loss: 0.05\n", 0.31, ""),
    ],
)
def test_a_pattern_replaces_the_search(pattern, printed, value, unit):
    check_pattern("loss", pattern)
    told, _ = run(printed, pattern=pattern)
    assert (told.metrics["loss"], told.units["loss"]) == (value, unit)


@pytest.mark.parametrize(("printed", "cause"), [("loss: 3\n7\n", "no loss"), ("p99 3\np99 slow\n", "but 'slow'")])
def test_a_pattern_that_finds_no_number_fails_the_trial(printed, cause):
    assert cause in run(printed, pattern=r"p99 (\S+)")[0].reason


@pytest.mark.parametrize(("printed", "clashes"), [("loss: 85%", False), ("loss: 0.85", True)])
def test_a_trial_from_an_older_file_has_the_unit_that_its_output_shows(printed, clashes):
    study = Study({"x": Real(0, 1)}, metric="loss")
    study.ask()
    study.ask()
    store = store_of(study)
    store.journal.append(run("loss: 90%")[0], Told(1, {"loss": 85.0}, units={"loss": ""}, output=printed))
    assert bool(unit_mismatch(store.state, store.state.trials[0])) == clashes
