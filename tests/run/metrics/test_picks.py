"""Each number that is offered from one run's output is the one that a study then reads from another run's."""

import pytest

from botui.core.definition import Definition
from botui.core.goals import Objective
from botui.core.space.spec import parse_space
from botui.run.metrics.output import ReadingRules
from botui.run.metrics.picks import picks_in, read_blocks

SPACE = parse_space(["lr=0..1"])


@pytest.mark.parametrize("is_cut", [False, True])
@pytest.mark.parametrize(
    ("template", "offered"),
    [
        ("{0}\n", [("result", 0)]),
        ("{0}\ndone\n", [("result", 0)]),
        ("lr=0.5\nepoch 1 loss: 9\nepoch 2 loss: {0}\nbaseline loss: {1}\n", [("loss", 1), ("loss", 0)]),
        ('{{"val": {{"loss": {0}}}, "train": {{"loss": {1}}}}}\n', [("loss", 1), ("loss", 0)]),
        ("val:\n  loss: {0}\ntrain:\n  loss: {1}\n", [("loss", 1), ("loss", 0)]),
        ("\x1b[1m[it's] Accuracy {0}% (top-1)\x1b[0m\nsize={1}\n", [("size", 1), ("accuracy", 0)]),
        ("  Latency  {0}ms   {1}ms\n", [("latency", 0), ("latency", 1)]),
        ("nothing here\nloss: nan\n", []),
    ],
)
def test_a_pick_reads_the_same_place_in_a_later_run(template, offered, is_cut):
    first, later = (0.25, 0.75), (12.5, 3e-07)
    picks = picks_in([(template.format(*first).encode(), True)], SPACE, is_cut=is_cut)
    assert [(pick.metric, pick.value) for pick in picks] == [(name, first[at]) for name, at in offered]
    for pick, (name, at) in zip(picks, offered, strict=True):
        patterns = {name: pick.pattern} if pick.pattern else {}
        rules = ReadingRules(Definition(SPACE, (Objective(name, "minimize"),), seed=0), patterns, pick.result)
        assert read_blocks(rules, [(template.format(*later).encode(), True)]).told(0, 1).metrics[name] == later[at]


def test_a_line_that_the_rule_finds_needs_no_pattern_and_folds_offer_their_mean():
    blocks = [(b"fold 1 acc: 0.5\nfold 2 acc: 0.7\n", False), (b"epoch 1 loss: 2\nfinal loss: 1\n", True)]
    picks = picks_in(blocks, SPACE, wanted="acc")
    assert picks[0].metric == "acc" and [pick.value for pick in picks if pick.result == "mean"] == [0.6]
    assert [pick.line for pick in picks if not pick.pattern] == ["final loss: 1"]
