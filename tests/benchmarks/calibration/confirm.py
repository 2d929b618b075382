"""How often `confirm` calls a win sure, and how often its intervals hold the truth, on simulated results.

python -m tests.benchmarks.calibration.confirm
"""

import numpy as np

from botui.core.goals import Objective, Outcome
from botui.study.analysis.confirmation import Contender, rank_contenders

CONTESTS = {  # true means, their noise, and whether that is skewed
    "Two equal": ([0, 0], [1, 1], False),
    "Four equal": ([0] * 4, [1] * 4, False),
    "Two equal, and two far behind": ([0, 0, 9, 9], [1] * 4, False),
    "Four, one better by 2 sd": ([0, 2, 2, 2], [1] * 4, False),
    "Four, one better by 3 sd": ([0, 3, 3, 3], [1] * 4, False),
    "Two equal, with skewed noise that is four times as large in one": ([0, 0], [1, 4], True),
}


def compared(samples):
    contenders = [Contender({}, i, (), len(each), each.mean(), each.std(ddof=1)) for i, each in enumerate(samples)]
    return rank_contenders(contenders, Outcome("y", Objective("y", "minimize")), noise=1.0)


def simulated(means, spreads, skewed=False, contests=4_000, trials=20):
    """The shares of sure wins, of sure wins that are false, and of intervals that hold the truth."""
    rng, sure, false, held = np.random.default_rng(0), [], [], []
    for _ in range(contests):
        shape = trials // len(means), len(means)
        noise = rng.exponential(size=shape) - 1 if skewed else rng.normal(size=shape)
        found = compared((means + noise * spreads).T)
        gaps = [(other.behind, means[other.trial] - means[found.winner.trial]) for other in found.contenders[1:]]
        sure.append(found.sure)
        false.append(found.sure and min(truth for _, truth in gaps) <= 0)
        held += [gap.low <= truth <= gap.high for gap, truth in gaps]
    return np.mean(sure), np.mean(false), np.mean(held)


if __name__ == "__main__":
    for name, contest in CONTESTS.items():
        sure, _, held = simulated(*contest)
        print(f"| {name} | {sure:.1%} | {held:.1%} |")
