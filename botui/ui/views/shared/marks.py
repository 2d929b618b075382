"""The marks and lines that look the same in every view."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from botui.core.arrays import Array
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.ui.draw.layers import Layer, Marks, PointNumbers

# The theme's colour and the glyph for a trial in each state.
STATE_INKS = {"done": "text", "failed": "failed", "stopped": "draw", "pending": "next"}
STATE_GLYPHS = {"done": " ", "failed": "×", "stopped": "▪", "pending": "●"}


def stopped_and_failed_marks(
    state: State, locate: Callable[[Sequence[TrialRecord]], tuple[ArrayLike, ArrayLike]]
) -> list[Marks]:
    """Marks for the trials that were stopped early, and over them for those that failed.

    Such trials have no result to be drawn at, so `locate` gives the x and y of some of them.
    """
    groups = {"stopped": state.stopped_early, "failed": state.failed}
    return [Marks(*locate(trials), STATE_INKS[name], STATE_GLYPHS[name], name) for name, trials in groups.items()]


def batch_marks(x: Array, y: Array) -> list[Layer]:
    """Numbered marks for a table's next experiments at these places, or no layers if there are none."""
    return [Marks(x, y, "next", "◇", "batch"), PointNumbers(x, y, "next")] if np.size(x) else []


def step_function(x: Array, y: Array, end: int) -> tuple[Array, Array]:
    """The corners of a line that stays at each y from its x until the next x, and at the last y until `end`."""
    return np.r_[np.repeat(x, 2)[1:], end], np.repeat(y, 2)
