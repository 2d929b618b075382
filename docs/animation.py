"""Records the README's animation from the real program on a pseudo-terminal: python docs/animation.py

It needs Pillow, scikit-learn, and what pictures.py needs. The run in it has no fixed seed, so each recording differs.
"""

import io
import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pictures import FOLDER, as_png
from PIL import Image
from rich.style import Style

from tests.terminal import BOTUI, Terminal, until

SIZE = 100, 30
RIGHT, LEFT = "\x1b[C", "\x1b[D"
CTRL_R, CTRL_S, ESCAPE = "\x12", "\x13", "\x1b"
CAPTION_STYLE = Style(color="#14161b", bgcolor="#e6e8ee", bold=True)


class Film:
    """Presses keys in a terminal, and keeps what it shows as frames with a caption under them."""

    def __init__(self, terminal):
        self.terminal = terminal
        self.caption = ""
        self.frames = []  # each is some lines of cells, and the seconds for which to show them

    def press(self, keys, seconds, *awaited):
        """Type some keys, wait for these texts and for the screen to rest, and keep a frame."""
        self.terminal.send(keys)
        time.sleep(0.3)
        self.terminal.expect(*awaited)
        until(lambda: self.terminal.text == self.terminal.text)
        screen = self.terminal.screen
        lines = [[cell_of(screen.buffer[y][x]) for x in range(screen.columns)] for y in range(screen.lines)]
        caption = [(letter, CAPTION_STYLE) for letter in self.caption.center(screen.columns)]
        self.frames.append(([*lines, caption], seconds))

    def watch(self, until_text):
        """Keep a frame every so often, to be shown faster than life, until this text appears."""
        while until_text not in self.terminal.text:
            time.sleep(6)
            self.press("", 0.3)

    def save(self, path):
        """Write the frames as a GIF that loops."""
        with ThreadPoolExecutor() as pool:
            pictures = [Image.open(io.BytesIO(png)) for png in pool.map(as_png, (lines for lines, _ in self.frames))]
        width, height = pictures[0].size
        strip = Image.new("RGB", (width, height * len(pictures)))
        for index, picture in enumerate(pictures):
            strip.paste(picture, (0, index * height))
        strip = strip.quantize(128)  # with one palette for all, a frame holds only what has changed
        first, *rest = (strip.crop((0, top, width, top + height)) for top in range(0, strip.height, height))
        first.save(path, append_images=rest, duration=[1000 * seconds for _, seconds in self.frames], loop=0)


def cell_of(char):
    """One of pyte's cells, as a character and its Rich style."""
    ink, paper = (None if colour == "default" else f"#{colour}" for colour in (char.fg, char.bg))
    return char.data, Style(color=ink, bgcolor=paper, bold=char.bold, reverse=char.reverse)


def learn(film):
    """Step through the first lesson, and look into the course."""
    film.caption = "botui opens on a lesson, and space takes a step"
    film.press("", 2, "Samples 3", "Quit")
    for samples in range(4, 9):
        film.press(" ", 0.7, f"Samples {samples}")
    film.caption = "g starts the course"
    film.press("g", 1.5, "The problem")
    film.press(">>>>", 0.7, "Improvement")
    for _ in range(3):
        film.press(RIGHT * 2, 0.6)


def set_up(film):
    """Fill in the form for docs/examples/network.py, with too narrow a range for its learning rate."""
    film.caption = "N sets up a study of your own command"
    film.press("N", 1, "New study", "Command")
    for words in "python network.py", " --rate {rate}", " --width {width}", " --decay {decay}":
        film.press(words, 0.4)
    for values in "1e-5..3e-4:log", "16,32,64,128", "1e-6..1:log":
        film.press(f"\r{values}", 0.6)
    film.caption = "Run it once, and pick the result from what it prints"
    film.press(CTRL_R, 2, "Which number is the result?")
    film.press("\r", 0.4, "Baseline")
    film.press(f"{LEFT}\t\t\t20\t2", 1.5, "the lower loss is")


def tune(film):
    """Run the study, widen the range that holds it back, ask what if, and copy the answer."""
    film.caption = "Watch the search (faster than life)"
    film.press(CTRL_S, 0.5, "Overview")
    film.watch("Finished")
    film.caption = "The best is pressed against a range, so W widens it"
    film.press("", 2.5, "W Widen")
    film.press("W", 2, "Widen and run")
    film.press(CTRL_S, 1.5, "network.toml too?")
    film.press("\r", 0.3, "running")
    film.watch("Finished")
    film.caption = "The arrow keys ask what if"
    for _ in range(4):
        film.press(LEFT * 7, 0.6)
    film.caption = "C copies the answer, also over SSH"
    film.press(ESCAPE, 0.5)
    film.press("C", 4, "clipboard")


def main(folder):
    """Record the journey in an empty folder."""
    shutil.copy(Path(__file__).parent / "examples" / "network.py", folder)
    os.environ.pop("NO_COLOR", None)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"  # the command needs this Python
    env = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LC_ALL": "C.UTF-8", "XDG_CONFIG_HOME": folder}
    with Terminal(BOTUI, SIZE, folder, PATH=path, **env) as terminal:
        film = Film(terminal)
        for scene in learn, set_up, tune:
            scene(film)
    film.save(FOLDER / "journey.gif")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
