"""Frames built without the application, and ways to read what they show."""

from botui.ui.draw.text import Glyphs
from botui.ui.frames import sidebar
from botui.ui.frames.frame import FrameBuilder, Session
from botui.ui.views.shared.scene import ViewState
from tests.stores import store_of
from tests.ui.studies import LONG


def session_of(study, lesson=None):
    """A session of a study, under a name that is long and full of markup."""
    return Session(LONG, store_of(study), lesson)


def frame_of(study, lesson=None, **view_state):
    """The frame of a study, with these fields of the view state."""
    return FrameBuilder().build(0, session_of(study, lesson), ViewState(**view_state))


def figure_of(frame):
    """The figure in a frame's top panel."""
    return frame.view.panels[0].figure


def layer(frame, kind, label=""):
    """The first layer of this class and with this label in a frame's top chart."""
    return next(each for each in figure_of(frame).layers if isinstance(each, kind) and each.label == label)


def acquisition_layer(frame, kind):
    """The first layer of this class in the Model view's lower chart."""
    return next(each for each in frame.view.panels[1].figure.layers if isinstance(each, kind))


def lines_of(rows):
    """The text of each of some rows of spans."""
    return ["".join(span.text for span in row) for row in rows]


def text_of(frame, width=100, height=30):
    """The text of a frame's panels, with each drawn at this size."""
    return "\n".join(line for panel in frame.view.panels for line in lines_of(panel.draw(width, height, Glyphs())))


def sidebar_text(frame):
    """The text of a frame's sidebar, with single spaces."""
    return " ".join("".join(lines_of(sidebar.draw(frame.sections, [], 20))).split())
