"""What a new frame reuses of the last one."""

from botui.core.events import Reported
from botui.ui.draw.layers import Marks
from botui.ui.frames.frame import FrameBuilder
from botui.ui.views.shared.scene import ViewState
from tests.ui.looking import layer, session_of
from tests.ui.studies import record, sweep


def test_a_step_refits_nothing_and_redraws_only_the_curves():
    study = sweep()
    session, builder = session_of(study), FrameBuilder()
    for view, step in ("Progress", 6), ("Curves", 7):
        old = builder.build(0, session, ViewState(view))
        record(study, Reported(38, (step,), (0.25,)))
        new = builder.build(0, session, ViewState(view))
        assert new.scene is old.scene and (new.view is old.view) == (view == "Progress")
    assert list(layer(new, Marks, "pending").x) == [7]
    study.tell(38, 0.1)
    assert builder.build(0, session, ViewState("Curves")).scene.state.best.id == 38
