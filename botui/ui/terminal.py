"""What the terminal can show, ASCII for those that show nothing more, and how to leave one cleanly."""

import os
import re
import signal
import sys
import threading
import time
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from rich.cells import cell_len

from botui.ui.draw.text import Glyphs

EXIT_GRACE = 2.0  # seconds allowed for an orderly exit, which can hang on writing to a dead terminal
HANGUP_POLL_INTERVAL = 0.5  # seconds between checks that the terminal is still there

LOOKALIKES = {  # each ASCII character, and the glyphs that it stands in for
    "-": "─╌┈–−▁▔",
    "=": "━",
    "|": "│┊╎┃▏▕▊▎▌▐",
    "+": "╭╮╰╯├┤┬┴┼└┌┐┘",
    ":": "░╍",
    "#": "▪▒▓█▀▂▃▄▅▆▇",
    "/": "╱",
    "o": "●",
    "O": "○◎",
    "@": "◆◇",
    "*": "•",
    ".": "∘·…",
    "x": "×",
    "<": "‹←◂↵",
    ">": "›→▸",
    "^": "↑▴",
    "v": "↓▾",
    "~": "±",
    "s": "σ",
    "m": "μ",
    "k": "κ",
    "P": "Φ",
    "p": "φ",
    "'": "′",
    "U": "∪",
}
GREEK_NAMES = {"ξ": "xi", "κ": "kappa", "σ": "sigma", "μ": "mu", "Φ": "Phi", "φ": "phi"}
ARROW_KEY_NAMES = {"←→": "left/right", "↑↓": "up/down", "← and →": "left and right"}  # < and > are other keys
_ASCII_BY_GLYPH = {glyph: character for character, glyphs in LOOKALIKES.items() for glyph in glyphs}


def detect_glyphs() -> Glyphs:
    """Whether the terminal can show Unicode and 256 colours, going by the environment's variables."""
    env = os.environ
    term = env.get("TERM", "")
    # Python sets LC_CTYPE to C.UTF-8 itself when the locale is C, so that value says nothing about the terminal.
    locale = env.get("LC_ALL") or env.get("LC_CTYPE", "").replace("C.UTF-8", "") or env.get("LANG") or "UTF-8"
    has_unicode = "utf8" in locale.lower().replace("-", "") and not re.match(r"linux|vt\d|ansi|dumb", term)
    has_many_colours = (
        env.get("COLORTERM") in ("truecolor", "24bit") or term.endswith(("256color", "kitty")) or os.name == "nt"
    )
    return Glyphs(has_many_colours and has_unicode and not env.get("NO_COLOR"), has_unicode)


def prints_unicode() -> bool:
    """Whether plain text on standard output may have more than ASCII."""
    return detect_glyphs().unicode and "utf" in sys.stdout.encoding.lower()


def spelled_out(text: str) -> str:
    """The text with the method's Greek letters and the arrow keys as their names, if the terminal has only ASCII.

    This must come before the text is laid out, since `ascii_only` has to keep each character's width.
    """
    if detect_glyphs().unicode:
        return text
    text = re.sub("|".join(ARROW_KEY_NAMES), lambda keys: ARROW_KEY_NAMES[keys[0]], text)
    letters = f"[{''.join(GREEK_NAMES)}]"
    apart = re.sub(rf"(?<=\w)(?={letters})", " ", text)  # as in κσ and 2σ
    return re.sub(letters, lambda letter: GREEK_NAMES[letter[0]], apart)


@lru_cache(maxsize=4096)
def ascii_only(text: str) -> str:
    """The text with each other character replaced by the nearest ASCII of the same width, or by question marks."""

    def substitute(match: re.Match[str]) -> str:
        """The ASCII that stands in for one matched character."""
        glyph = match[0]
        lookalike = _ASCII_BY_GLYPH.get(glyph) or unicodedata.normalize("NFKD", glyph)[0]  # é gives e
        return (lookalike if lookalike.isascii() else "?") * cell_len(glyph)

    return re.sub(r"[^\x00-\x7f]", substitute, text.replace("±2σ", "2sd"))


def exit_on_signal_or_hangup(request_exit: Callable[[int], object]) -> None:
    """Call `request_exit` with an exit status on a signal to end, or when the terminal is lost without one.

    If the process is still there after `EXIT_GRACE` seconds, it is ended at once.
    """

    def on_signal(number: int, _: object = None) -> None:
        status = 128 + number
        last_resort = threading.Timer(EXIT_GRACE, os._exit, [status])
        last_resort.daemon = True
        last_resort.start()
        request_exit(status)

    def watch_terminal() -> None:
        """Wait until standard input is no longer a terminal, and then start to exit."""
        while sys.__stdin__ and sys.__stdin__.isatty():
            time.sleep(HANGUP_POLL_INTERVAL)
        on_signal(1)  # as if by SIGHUP, which Windows does not define

    for name in ("SIGTERM", "SIGHUP", "SIGINT", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), on_signal)
    threading.Thread(target=watch_terminal, daemon=True).start()
