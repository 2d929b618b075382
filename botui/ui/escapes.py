"""Shortens the escape codes that go to the terminal.

Textual states both colours in full before every run of text, and resets them after it. In a chart, whose runs are a few
cells long, those codes are most of what a step sends over a link.
"""

import re
from functools import lru_cache

RESET = "\x1b[0m"
RUN = r"((?:\n|\x1b\[\d+;\d+H)*)\x1b\[([\d;]+)m([^\x1b]*)\x1b\[0m"  # any moves of the cursor, the style, the text
COLOUR = r"(?:2;\d+;\d+;\d+|5;\d+)"  # in red, green and blue, or as one of 256


def without_repeated_colours(output: str) -> str:
    """Output that paints the same picture, in which a run of text states only what differs from the run before it."""
    return re.sub(f"(?:{RUN})+", _merge_runs, output)


def _merge_runs(runs: re.Match[str]) -> str:
    """Some runs of text that follow one another, with a single reset at their end."""
    parts = []
    attributes = foreground = background = ""
    for moves, style, text in re.findall(RUN, runs[0]):
        new_attributes, new_foreground, new_background = _split_style(style)
        if text.isspace() and not (attributes or new_attributes):  # plain spaces show no foreground
            new_foreground = foreground
        if new_attributes != attributes or (foreground and not new_foreground) or (background and not new_background):
            codes = ["0", new_attributes, new_foreground, new_background]
        else:
            codes = [new for new, old in ((new_foreground, foreground), (new_background, background)) if new != old]
        parts += [moves, f"\x1b[{';'.join(filter(None, codes))}m" if codes else "", text]
        attributes, foreground, background = new_attributes, new_foreground, new_background
    return "".join(parts) + RESET


@lru_cache(maxsize=4096)
def _split_style(style: str) -> tuple[str, ...]:
    """The codes of a style's attributes, such as bold, of its foreground and of its background, each perhaps empty."""
    match = re.fullmatch(f"(.*?);?(38;{COLOUR})?;?(48;{COLOUR})?", style)
    assert match
    return match.groups("")
