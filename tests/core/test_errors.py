"""botui's errors survive pickling, which is how they leave a worker process."""

import pickle

import pytest

from botui import BotuiError
from botui.core.space.expressions import UnknownName
from botui.core.state import InvalidEvent
from botui.study import RevisionConflict
from botui.study.running.health import GaveUp


@pytest.mark.parametrize(
    "error",
    [
        BotuiError("The range is reversed."),
        UnknownName("x + z", "z", "choose from x, y."),
        InvalidEvent(3),
        RevisionConflict("The goal differs", can_confirm=True),
        GaveUp("Every trial failed.", []),
    ],
    ids=lambda error: type(error).__name__,
)
def test_an_error_keeps_its_class_message_and_attributes(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))
