"""The screen's speed on a real pseudo-terminal at 120×40 and 200×50, beside its baselines.

python -m tests.benchmarks.speed.screen
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import numpy as np

import botui
from botui import Real, Study
from botui.core.events import Asked, Told
from tests.stores import store_of
from tests.terminal import BOTUI, Terminal

# The baseline for starting up: a Textual app that shows one word.
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("Samples")
Empty().run()
"""

# The baseline for a repaint: the first lesson's two charts, written the obvious way with plotext and Text.from_ansi.
PLAIN_APP = """
import numpy as np, plotext as plt
from rich.text import Text
from textual.app import App
from textual.widgets import Static
from botui.core.trials import result_column
from botui.lessons import LESSONS
from botui.study.analysis.model import Model
lesson = LESSONS["peaks"]
store, x = lesson.begin(), np.linspace(0, 1, 200)
class Plain(App):
    BINDINGS = [("space", "step")]
    def compose(self):
        yield from (Static(id="upper"), Static(id="lower"), Static(id="count"))
    def on_mount(self):
        self.draw()
    def action_step(self):
        lesson.step(store)
        self.draw()
    def draw(self):
        model, trials = Model(store.state), store.state.trials.values()
        belief, score = model.of("f").predict({"x": x}), model.acquisition({"x": x})
        plt.clear_figure(); plt.plot_size(92, 24); plt.theme("pro")
        for curve, colour in ((belief.low, "blue"), (belief.high, "blue"), (belief.mean, "cyan")):
            plt.plot(x.tolist(), curve.tolist(), marker="braille", color=colour)
        plt.scatter([t.params["x"] for t in trials], result_column(list(trials), "f").tolist(), marker="o")
        plt.vline(x[score.argmax()]); plt.hline(0)
        self.query_one("#upper").update(Text.from_ansi(plt.build()))
        plt.clear_figure(); plt.plot_size(92, 12); plt.theme("pro")
        plt.plot(x.tolist(), score.tolist(), marker="braille", fillx=True); plt.vline(x[score.argmax()])
        self.query_one("#lower").update(Text.from_ansi(plt.build()))
        self.query_one("#count").update(f"Samples {len(trials)}")
Plain().run()
"""

# botui with one more key, Ctrl-G, which rings the bell. It passes through the same queues as any other key.
PROBED_APP = """
from textual.binding import Binding
from botui.ui import app
class Probed(app.Botui):
    CSS_PATH = app.__file__.replace("app.py", "app.tcss")
    BINDINGS = [Binding("ctrl+g", "bell")]
app.Botui = Probed
from botui.cli import main
main()
"""

SIZE, LARGE_SIZE = (120, 40), (200, 50)
RIGHT, DOWN, PAGE_DOWN = "\x1b[C", "\x1b[B", "\x1b[6~"
HOME_SIZES = 0, 1_000, 10_000  # studies in the folder


class Response(NamedTuple):
    """What an app sent to the terminal after a key."""

    seconds: float  # from the key to the last byte
    size: int  # in bytes


def main():
    """Print each measure of speed, with its target."""
    compileall.compile_dir(Path(botui.__file__).parent, quiet=1)  # as an install does, and has for the baselines
    report_first_chart()
    for studies in HOME_SIZES:
        report_home(studies)
    repaint = report_lesson_steps()
    report_tradeoff_steps(repaint)
    report_large_screen()
    other_views = ["Model", "Map", "Progress", "Importance", "Fit", "Trials"]
    for size in SIZE, LARGE_SIZE:
        report_large_study(lambda x: {"value": bowl(x)}, [*other_views, "Overview"], repaint, size)
    goals = {"objectives": {"a": "minimize", "b": "minimize"}, "require": ["c <= 0.8"]}
    report_large_study(two_bowls, [*other_views, "Overview", "Front"], repaint, SIZE, **goals)


def report_first_chart():
    """Print how long botui takes to show its first chart, beside the empty app's first frame."""
    empty_app = [sys.executable, "-c", EMPTY_APP]
    pairs = [(seconds_until(BOTUI, "●".encode()), seconds_until(empty_app, b"Samples")) for _ in range(25)]
    ours, empty = map(median, zip(*pairs, strict=True))
    print(f"first chart {ours * 1000:.0f} ms, empty app {empty * 1000:.0f} ms: {ours / empty:.2f} times (at most 2.5)")


def report_home(studies):
    """Print what Home costs in a folder of this many studies: to start, at a key, and while nothing happens."""
    with tempfile.TemporaryDirectory() as folder:
        if studies:
            original = Path(folder, "run-0.botui.jsonl")
            large_study(original, lambda x: {"value": bowl(x)}, trials=50, parameters=5)
            for number in range(1, studies):
                copy = shutil.copy(original, Path(folder, f"run-{number}.botui.jsonl"))
                Path(f"{copy}.d").mkdir()
            for path in Path(folder).iterdir():
                os.utime(path, (0, time.time() - 7200))  # so that no age moves on
        home, empty_app = [*BOTUI, "open", folder], [sys.executable, "-c", EMPTY_APP]
        sign = b"run-" if studies else b"no studies"
        pairs = [(seconds_until(home, sign), seconds_until(empty_app, b"Samples")) for _ in range(15)]
        ours, empty = map(median, zip(*pairs, strict=True))
        print(f"Home, {studies:,} studies: names in {ours * 1000:.0f} ms, {ours / empty:.2f} empty apps (at most 1.5)")

        with launch([sys.executable, "-c", PROBED_APP, "open", folder]) as terminal:
            terminal.expect("New study")
            at_start = longest_wait(terminal, 2)
            sizes = [press(terminal, key) for key in [DOWN] * 5 + [PAGE_DOWN] * 10 * bool(studies)]
            waits = []
            for _ in range(20 if studies else 1):
                terminal.send(PAGE_DOWN)
                waits.append(longest_wait(terminal, 0.1))
            while terminal.receive(1):
                pass
            print(f"  a key waits up to {at_start * 1000:.0f} ms at the start, {max(waits) * 1000:.0f} ms in paging")
            print(f"  largest step {largest_kb(sizes):.1f} KB (at most 20)")
            began = processor_seconds(terminal)
            idle = len(terminal.receive(20))
            share = (processor_seconds(terminal) - began) / 20
            print(f"  idle {idle} bytes and {share:.1%} of a core, memory {memory_mb(terminal):.0f} MB")


def report_lesson_steps():
    """Print what a step of the first lesson costs, and return its mean seconds from key to repaint.

    botui and the plain app take turns, so that a change in the machine's speed touches both.
    """
    our_steps, plain_steps = [], []
    for _ in range(3):
        with launch(BOTUI) as terminal, launch([sys.executable, "-c", PLAIN_APP]) as plain_terminal:
            for app in terminal, plain_terminal:
                app.expect("Samples 3")
                press(app, " ")
            for _ in range(15):
                our_steps.append(press(terminal, " "))
                plain_steps.append(press(plain_terminal, " "))
            idle = len(terminal.receive(3))
            memory = memory_mb(terminal)
    repaint, plain = mean_seconds(our_steps), mean_seconds(plain_steps)
    print(f"key to repaint {repaint * 1000:.1f} ms, plain app {plain * 1000:.1f} ms: {repaint / plain:.2f} (at most 1)")
    size = largest_kb(our_steps)
    print(f"largest step {size:.1f} KB (at most 20), idle {idle} bytes, memory {memory:.0f} MB (under 120)")
    return repaint


def report_tradeoff_steps(repaint):
    """Print what a step of the lesson with two objectives costs, in repaints of the first lesson."""
    with launch([*BOTUI, "learn", "tradeoff"]) as terminal:
        terminal.expect("Samples 3")
        for view, first_key in ("Front", " "), ("Model", "v"):
            press(terminal, first_key)
            steps = [press(terminal, " ") for _ in range(10)]
            repaints = mean_seconds(steps) / repaint
            print(f"tradeoff, {view}: {repaints:.1f} repaints a step, of up to {largest_kb(steps):.1f} KB")


def report_large_screen():
    """Print the most that a step sends on a large screen, in some lessons and in the course's chapters that step."""
    for name, colours in product(["peaks", "branin", "hartmann"], ["truecolor", ""]):
        with launch([*BOTUI, "learn", name], LARGE_SIZE, colours) as terminal:
            terminal.expect("Samples", "Quit")
            size = largest_kb([press(terminal, " ") for _ in range(15)])
            print(f"200×50, {name} in {colours or '256 colours'}: largest step {size:.1f} KB")
    with launch([*BOTUI, "learn", "course"], LARGE_SIZE) as terminal:
        terminal.expect("The problem", "Quit")
        for chapter, key in enumerate(["\r", "d", "\r", "]", "\r", " ", " ", ")"], 1):
            size = largest_kb([press(terminal, each) for each in [key, *[RIGHT] * 5] * 3])
            print(f"200×50, chapter {chapter}: largest step {size:.1f} KB")
            press(terminal, ">", quiet=1)


def report_large_study(measure, views, repaint, size, **goals):
    """Print what a new trial costs to show in a study of 2,000, and the longest wait of a key in each view.

    `views` are in the order in which the key v reaches them, so the last is the one that the study opens on.
    """
    with tempfile.TemporaryDirectory() as folder:
        study = large_study(Path(folder, "large"), measure, **goals)
        with launch([sys.executable, "-c", PROBED_APP, "open", store_of(study).journal.path], size) as terminal:
            terminal.expect("Statistics" if goals else "What if")
            while terminal.receive(8):  # the rest of the first frame is no part of a step
                pass
            steps = []
            for _ in range(5):
                trial = study.ask()
                study.tell(trial, measure(list(trial.params.values())))
                steps.append(press(terminal, "", quiet=2))
            print(f"2,000 trials of 20 parameters, {views[-1]} at {size}: largest step {largest_kb(steps):.1f} KB")
            while terminal.receive(8):  # nor are importances that come late
                pass
            steps = [press(terminal, RIGHT, quiet=1) for _ in range(5)]
            print(f"  a move of the cursor: {mean_seconds(steps) / repaint:.1f} repaints, {largest_kb(steps):.1f} KB")
            print(f"  idle {len(terminal.receive(3))} bytes")
            for view in views:
                terminal.send("v")
                wait = longest_wait(terminal, 6 if view in ("Importance", "Overview") else 2)
                print(f"  {view}: a key waits up to {wait * 1000:.0f} ms, {wait / repaint:.1f} repaints (at most 3)")


def launch(argv, size=SIZE, colours="truecolor"):
    """Start a command on a pseudo-terminal that has Unicode, and true colour or with "" 256 colours."""
    return Terminal(argv, size, TERM="xterm-256color", COLORTERM=colours, LANG="C.UTF-8")


def memory_mb(terminal):
    """The resident memory of the terminal's process, in megabytes."""
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(terminal.process.pid)])) / 1024


def processor_seconds(terminal):
    """The processor time that the terminal's process has used, as Linux counts it."""
    fields = Path(f"/proc/{terminal.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def seconds_until(argv, text):
    """The seconds from starting a command until these bytes appear in its output."""
    began = time.perf_counter()
    output = b""
    with launch(argv) as terminal:
        while text not in output:
            output += terminal.receive(30)
        return time.perf_counter() - began


def press(terminal, key, quiet=0.25):
    """Send a key, and measure the output that follows until none has come for `quiet` seconds."""
    began = time.perf_counter()
    arrivals, size = [], 0
    terminal.send(key)
    while data := terminal.receive(quiet if arrivals else 20):
        size += len(data)
        arrivals.append(time.perf_counter() - began)
    return Response(arrivals[-1], size)


def mean_seconds(responses):
    """The mean time from a key to the end of its response."""
    return mean(response.seconds for response in responses)


def largest_kb(responses):
    """The size of the largest response, in kilobytes."""
    return max(response.size for response in responses) / 1000


def longest_wait(terminal, seconds):
    """The longest that the probed app takes to answer Ctrl-G, which is sent again and again for this many seconds."""
    waits = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        began = time.perf_counter()
        terminal.send("\x07")
        while b"\x07" not in terminal.receive(30):
            pass
        waits.append(time.perf_counter() - began)
        time.sleep(0.005)
    return max(waits)


def large_study(path, measure, trials=2000, parameters=20, **goals):
    """A study of random settings with the results that `measure` gives, written straight to its journal."""
    space = {f"p{i}": Real(0, 1) for i in range(parameters)}
    study = Study(space, seed=0, path=path, **goals)
    rows = enumerate(np.random.default_rng(0).random((trials, parameters)))
    pairs = ((Asked(i, dict(zip(space, x.tolist(), strict=True))), Told(i, measure(x))) for i, x in rows)
    store_of(study).journal.append(*(event for pair in pairs for event in pair))
    return study


def two_bowls(x):
    """Two objectives that conflict, and a third outcome to constrain."""
    return {"a": bowl(x), "b": bowl(1 - np.asarray(x)), "c": float(x[2])}


def bowl(x):
    """A quadratic with its minimum at 0.3 in each input, in which later inputs matter less."""
    return float(np.sum((np.asarray(x) - 0.3) ** 2 / np.arange(1, len(x) + 1) ** 2))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as settings:
        os.environ["XDG_CONFIG_HOME"] = settings
        main()
