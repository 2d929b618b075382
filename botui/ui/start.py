"""Show a subject: on the screen if there is a terminal, and otherwise once, as plain text."""

import shutil
import sys
from functools import partial

from botui.ui import bars, sidebar, terminal
from botui.ui.draw.text import Glyphs, fit, shorten
from botui.ui.frame import Framer, Subject
from botui.ui.views.scene import Sight


def start(subject: Subject, has_terminal: bool, trusted: bool = False) -> None:
    """`trusted` says that the user typed the study's command just now, so it may run without a question."""
    if not has_terminal:
        sys.stdout.write(as_text(subject))
        return
    from botui.ui.app import show

    if subject.lesson:
        from botui.ui.lesson_screen import LessonScreen

        show(partial(LessonScreen, subject))
    else:
        import botui.engine.propose  # noqa: F401  # before the screen limits the threads of the libraries that are loaded
        from botui.ui.study_screen import StudyScreen

        show(partial(StudyScreen, subject, trusted=trusted))


def as_text(subject: Subject) -> str:
    frame = Framer().build(0, subject, Sight(truth=bool(subject.lesson and subject.lesson.revealed)))
    unicode = terminal.glyphs().unicode and "utf" in sys.stdout.encoding.lower()
    glyphs, width = (
        Glyphs(False, unicode),
        min(max(shutil.get_terminal_size((100, 0)).columns, 70), 160) - sidebar.WIDTH,
    )
    rows = [row for panel in frame.view.panels[:2] for row in panel.draw(width, 3 * panel.weight, glyphs)]
    side = sidebar.draw(frame.sections, [], len(rows))
    rows = [fit(left, width) + right for left, right in zip(rows, side, strict=True)]
    rows += bars.remark(*frame.view.remark, width + sidebar.WIDTH)
    text = "".join("".join(span.text for span in row).rstrip() + "\n" for row in rows)
    text = f" botui · {shorten(subject.name, 60)} · {bars.goal(frame)}\n{text}"
    return text if unicode else terminal.ascii_only(text)
