"""How each state of a trial looks, the same in every view."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from botui.core.arrays import Array
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.ui.draw.layers import Layer, Marks, Numbers

INKS = {"done": "text", "failed": "failed", "stopped": "draw", "pending": "next"}
MARKS = {"done": " ", "failed": "×", "stopped": "▪", "pending": "●"}


def without_result(state: State, place: Callable[[Sequence[TrialRecord]], tuple[ArrayLike, ArrayLike]]) -> list[Marks]:
    """The trials that were stopped early, and over them those that failed."""
    kinds = {"stopped": state.stopped_early, "failed": state.failed}
    return [Marks(*place(trials), INKS[kind], MARKS[kind], kind) for kind, trials in kinds.items()]


def experiments(x: Array, y: Array) -> list[Layer]:
    """A table's next experiments, with their numbers. Nothing, if there is no such batch."""
    return [Marks(x, y, "next", "◇", "batch"), Numbers(x, y, "next")] if np.size(x) else []
