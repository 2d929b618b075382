"""The CPU time to read 200,000 lines of a command's output, beside one regular expression that takes every value.

python -m tests.benchmarks.speed.reading
"""

import random
import re
import time

from botui.core.definition import Definition
from botui.core.goals import Objective
from botui.run.metrics.output import OutputReader, ReadingRules
from botui.study.curves import CurveReporter

LINES, BLOCK = 200_000, 2**16
FORMATS = {
    "epochs": "epoch {n} step {n}0 loss: {0:.6f} acc: {1:.4f}\n",
    "JSON": '{{"step": {n}, "loss": {0}, "top5": {1}, "lr": {2}}}\n',
}


def with_botui(data):
    output = OutputReader(ReadingRules(Definition({}, (Objective("loss", "minimize"),), 0)), CurveReporter(0).extend)
    for start in range(0, len(data) + BLOCK, BLOCK):
        output.feed(data[start : start + BLOCK], stdout=True)
    return output.told(0, 1.0).metrics["loss"]


def with_one_pattern(data):
    return {name: float(value) for name, value in re.findall(r'(\w+)"?: ([-+.\de]+)', data.decode())}["loss"]


def timed(read, data):
    start = time.process_time()
    return read(data), time.process_time() - start


def main():
    draw = random.Random(0).random
    for name, line in FORMATS.items():
        data = "".join(line.format(draw(), draw(), draw(), n=n) for n in range(LINES)).encode()
        (value, ours), (expected, baseline) = timed(with_botui, data), timed(with_one_pattern, data)
        assert value == expected
        print(f"{name}, {len(data) / 1e6:.0f} MB: {ours:.2f} s, against {baseline:.2f} s: {ours / baseline:.1f}")


if __name__ == "__main__":
    main()
