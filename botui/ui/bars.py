"""The lines around the panes: tabs, the folded sidebar, the remark and the keys."""

from botui.ui.draw.text import Row, Span, apart, length, shorten, wrap
from botui.ui.frame import Frame

BAR = Span(" ", "text", "surface")


def goal(frame: Frame) -> str:
    scene = frame.scene
    return f"{scene.state.objective.direction[:-2]}se" + ("" if scene.lesson else f" {shorten(scene.metric, 20)}")


def header(frame: Frame, current: str, status: str, width: int, colour: bool) -> Row:
    """Tabs come before the title when room is short, and shrink to the current one last."""
    name = [Span(" botui", "primary", bold=True), Span(f" · {shorten(frame.subject.name, 24)}")]
    right = [Span(f" {status} ", "best" if frame.scene.chosen else "muted")]
    tabs = [
        Span(f" {view} ", "primary" if view == current else "muted", bold=view == current, action=f"show('{view}')")
        for view in frame.subject.views
    ]
    tabs = [tab._replace(text=f"[{current}]") if tab.bold and not colour else tab for tab in tabs]
    only = [Span(" ‹", "muted", action="view(-1)"), Span(f" {current} ›", "primary", bold=True, action="view(1)")]
    room = width - length([name[0], *tabs, *right]) - 4
    brief = [name[0], Span(f" · {shorten(frame.subject.name, room)} " if room > 4 else " "), *tabs]
    choices = ([*name, Span(f" · {goal(frame)}   ", "muted"), *tabs], brief, [*name, *only], only)
    left = next((row for row in choices if length(row + right) <= width), only)
    lit = f"show('{current}')" if colour else None
    return [
        span._replace(ink="background", paper="primary") if span.action == lit else span._replace(paper="surface")
        for span in apart(left, right, width)
    ]


def summary(frame: Frame, width: int) -> Row:
    row: Row = []
    for label, value in (pair for section in frame.sections for pair in section.brief.items()):
        entry = [Span(f" {label} ".replace("  ", " "), "muted"), Span(f"{value} ", bold=True)]
        row += entry if length(row + entry) <= width + 1 else []
    return row


def remark(heading: str, sentence: str, width: int) -> list[Row]:
    first, *rest = wrap(f"{heading} · {sentence}" if heading else sentence, width - 2)
    lead = [Span(" " + first[: len(heading)], "next", bold=True), Span(first[len(heading) :])]
    return [lead, *([Span(" " + line)] for line in rest)]


def footer(keys: list[tuple[str, str, str]], first: int, width: int) -> Row:
    """As many of (key, label, action) as fit, from index `first`, and a way to the rest. The last two always show."""
    *entries, helping, quitting = (
        [Span(f" {key}", "primary", "surface", True, action), Span(f" {label} ", "muted", "surface", action=action)]
        for key, label, action in keys
    )
    left, index = list[Span](), first * (first < len(entries))
    while index < len(entries) and (not left or length(left + entries[index] + helping + quitting) + 3 <= width):
        left, index = left + entries[index], index + 1
    more = [Span(" … ", "primary", "surface", action=f"keys_from({index})")] * (first > 0 or index < len(entries))
    return apart(left + more, helping + quitting, width, BAR)


def buttons(keys: list[tuple[str, str]], width: int) -> list[Row]:
    """Two of (label, action) to a row."""
    size = (width - 2) // 2
    spans = [[Span(label.center(size), "text", "surface", action=action), Span("  ")] for label, action in keys]
    rows = [[span for button in spans[i : i + 2] for span in button][:-1] for i in range(0, len(spans), 2)]
    return [line for row in rows for line in ([], row)]
