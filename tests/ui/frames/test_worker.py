"""The threads that build frames."""

from botui.lessons import LESSONS
from botui.ui.frames.frame import Session
from botui.ui.frames.worker import Worker
from botui.ui.views.shared.scene import ViewState
from tests.terminal import until


def test_the_frame_of_a_view_that_the_user_has_left_is_dropped(slow_importance):
    delivered, errors = [], []
    session = Session("peaks", LESSONS["peaks"].begin(), LESSONS["peaks"])
    worker = Worker(session, ViewState(), lambda frame: delivered.append(frame.view_state.view), errors.append)

    def show(view):
        delivered.clear()
        worker.set_view_state(ViewState(view))

    for _ in range(2):
        show("Importance")
        until(lambda: slow_importance.calls)
        show("Fit")
        until(lambda: "Fit" in delivered)
    slow_importance.gate.set()
    assert slow_importance.finished.wait(60)
    worker.set_view_state(ViewState("Trials"))
    until(lambda: "Trials" in delivered)
    assert set(delivered) == {"Fit", "Trials"} and len(slow_importance.calls) == 1
    show("Importance")
    until(lambda: "Importance" in delivered)
    worker.close()
    assert not errors
