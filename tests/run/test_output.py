from botui import Real
from botui.core.definition import Definition
from botui.core.goals import Objective
from botui.run.output import Output


def test_steps_come_as_they_are_printed_also_by_a_pattern():
    steps = []
    output = Output(
        Definition({"x": Real(0, 1)}, (Objective("y", "minimize"),), 0), {"y": r"p99\s+([\d.]+)"}, steps.append
    )
    output.feed(b"p99 3ms\ny: 7\np99  2ms\n", True)
    assert steps == [3, 2] and output.told(0, 1).units == {"y": "ms"}
