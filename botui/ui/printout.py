"""A session as plain text, for where there is no terminal."""

import shutil
from dataclasses import replace

from botui.ui import terminal
from botui.ui.draw.text import Glyphs, fit_row, shorten
from botui.ui.frames import bars, sidebar
from botui.ui.frames.frame import FrameBuilder, Session

PRINTOUT_WIDTH = 100  # columns of a printout, where there is no terminal to measure
MIN_PRINTOUT_WIDTH = 70
MAX_PRINTOUT_WIDTH = 160
LINES_PER_WEIGHT = 3  # lines that a printout gives a panel for each unit of its weight


def as_text(session: Session) -> str:
    """A session's main view as plain text, with its title, its sidebar and its remark."""
    builder = FrameBuilder()
    view_state = session.first_view_state
    frame = builder.build(0, session, replace(view_state, view=session.views[0]) if session.lesson else view_state)
    if awaited := frame.view.awaited:
        awaited.result()
        frame = builder.build(0, session, view_state)
    panels = frame.view.printed_panels or frame.view.panels
    # A lesson on two objectives needs its posteriors and its front.
    if session.lesson and session.lesson.second_formula:
        panels = builder.build(0, session, view_state).view.panels + panels

    unicode = terminal.prints_unicode()
    glyphs = Glyphs(False, unicode)
    columns = shutil.get_terminal_size((PRINTOUT_WIDTH, 0)).columns
    width = min(max(columns, MIN_PRINTOUT_WIDTH), MAX_PRINTOUT_WIDTH)
    panel_width = width - sidebar.WIDTH if frame.view.has_sidebar else width
    panel_rows = []
    for panel in panels:
        height = panel.lines + 2 if panel.lines else LINES_PER_WEIGHT * panel.weight
        panel_rows += panel.draw(panel_width, height, glyphs)
    sidebar_rows = (
        sidebar.draw(frame.sections, [], len(panel_rows)) if frame.view.has_sidebar else [[]] * len(panel_rows)
    )
    rows = [fit_row(left, panel_width) + right for left, right in zip(panel_rows, sidebar_rows, strict=True)]
    rows += bars.remark_rows(frame.view.remark, width)
    text = f" botui · {shorten(session.name, 60)} · {bars.goal_text(frame)}\n"
    text += "".join("".join(span.text for span in row).rstrip() + "\n" for row in rows)
    return text if unicode else terminal.ascii_only(text)
