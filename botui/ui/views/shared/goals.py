"""An outcome's goals on a chart: which way is better, where its requirements are missed, and its target."""

from typing import Literal, TypeAlias

import numpy as np

from botui.core.arrays import Array
from botui.core.goals import Outcome
from botui.ui.draw.axis import Axis
from botui.ui.draw.layers import Area, GuideLine, Layer

AxisName: TypeAlias = Literal["x", "y"]

UNBOUNDED = -np.inf, np.inf


def thresholds(outcome: Outcome) -> list[float]:
    """The finite ends of the range that an outcome's requirements allow."""
    return [end for end in (outcome.low, outcome.high) if np.isfinite(end)]


def essential_values(outcome: Outcome, results: Array) -> list[float]:
    """The values that an outcome's axis must hold however far off: its target, and thresholds that no result meets."""
    target = [] if outcome.target is None else [outcome.target]
    return target + ([] if outcome.meets(results).any() else thresholds(outcome))


def values_to_show(outcome: Outcome, results: Array, widest: Axis) -> list[float]:
    """An outcome's essential values, together with the thresholds that lie on the `widest` axis that is acceptable.

    A threshold that the results meet by far is left out, since it would only squash them.
    """
    return essential_values(outcome, results) + [end for end in thresholds(outcome) if widest.low <= end <= widest.high]


def goal_layers(outcome: Outcome, axis: Axis, along: AxisName = "y") -> list[Layer]:
    """Shading where an outcome misses its requirements, and lines at its thresholds and its target."""

    def guide_line(value: float, ink: str, label: str = "") -> GuideLine:
        if along == "x":
            return GuideLine(ink, "╎", x=value, label=label)
        return GuideLine(ink, "╌", y=value, label=label)

    layers: list[Layer] = []
    for ruled_out in (-np.inf, outcome.low), (outcome.high, np.inf):
        if ruled_out[0] <= axis.high and ruled_out[1] >= axis.low:
            x, y = (ruled_out, UNBOUNDED) if along == "x" else (UNBOUNDED, ruled_out)
            layers.append(Area(x, y, "barred", ruled_out=True, label="ruled out"))
    layers += [guide_line(end, "failed+barred") for end in thresholds(outcome)]
    if outcome.target is not None:
        layers.append(guide_line(outcome.target, "truth", "target"))
    return layers


def goal_label(outcome: Outcome, along: AxisName) -> str:
    """A few characters that say what is wanted along an outcome's axis, such as "↓ better" or "target 45"."""
    if outcome.target is not None:
        return f"target {outcome.target:.12g}"
    if not outcome.direction:
        return ""
    lower, higher = "←→" if along == "x" else "↓↑"
    return f"{lower if outcome.direction == 'minimize' else higher} better"
