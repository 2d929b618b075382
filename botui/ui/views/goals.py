"""An outcome's goals on a chart: which way is better, where its requirements are missed, and its target."""

import numpy as np

from botui.core.arrays import Array
from botui.core.goals import Outcome
from botui.ui.draw.axis import Axis
from botui.ui.draw.layers import Area, GuideLine, Layer

EVERYWHERE = -np.inf, np.inf


def thresholds(outcome: Outcome) -> list[float]:
    return [end for end in (outcome.low, outcome.high) if np.isfinite(end)]


def sought(outcome: Outcome, results: Array) -> list[float]:
    """What a chart must show, however far off: the target, and the thresholds while every result misses them."""
    target = [] if outcome.target is None else [outcome.target]
    return target + ([] if outcome.meets(results).any() else thresholds(outcome))


def in_view(outcome: Outcome, results: Array, reach: Axis) -> list[float]:
    """That, and the thresholds that are within reach. One that is met by far would only squash the results."""
    return sought(outcome, results) + [end for end in thresholds(outcome) if reach.low <= end <= reach.high]


def shading(outcome: Outcome, axis: Axis, across: bool = False) -> list[Layer]:
    """For the axis that runs up a chart, or the one that runs `across` it."""

    def rule(value: float, ink: str, label: str = "") -> GuideLine:
        return GuideLine(ink, "╎", x=value, label=label) if across else GuideLine(ink, "╌", y=value, label=label)

    layers: list[Layer] = []
    for beyond in (-np.inf, outcome.low), (outcome.high, np.inf):
        if beyond[0] <= axis.high and beyond[1] >= axis.low:
            x, y = (beyond, EVERYWHERE) if across else (EVERYWHERE, beyond)
            layers.append(Area(x, y, "barred", barred=True, label="ruled out"))
    layers += [rule(end, "failed+barred") for end in thresholds(outcome)]
    return layers + ([] if outcome.target is None else [rule(outcome.target, "truth", "target")])


def wish(outcome: Outcome, across: bool) -> str:
    """What is wanted along an axis, in a few characters."""
    if outcome.target is not None:
        return f"target {outcome.target:.12g}"
    if not outcome.direction:
        return ""
    lower, higher = "←→" if across else "↓↑"
    return f"{lower if outcome.direction == 'minimize' else higher} better"
