"""The screen's speed on a real pseudo-terminal at 120×40, beside its baselines: python -m tests.benchmarks.screen"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import numpy as np

import botui
from botui import Real, Study
from botui.core.events import Asked, Told
from tests.stores import store_of
from tests.terminal import BOTUI, Terminal

EMPTY = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("Samples")
Empty().run()
"""

# The obvious way to write the first lesson: the same two charts, by plotext's own means and Text.from_ansi.
PLAIN = """
import numpy as np, plotext as plt
from rich.text import Text
from textual.app import App
from textual.widgets import Static
from botui.lessons import LESSONS
from botui.study.analysis.model import Model
lesson = LESSONS["peaks"]
study, x = lesson.begin(), np.linspace(0, 1, 200)
class Plain(App):
    BINDINGS = [("space", "step")]
    def compose(self):
        yield from (Static(id="upper"), Static(id="lower"), Static(id="count"))
    def on_mount(self):
        self.draw()
    def action_step(self):
        lesson.step(study)
        self.draw()
    def draw(self):
        model = Model(store_of(study).state)
        belief, score = model.of("f").predict({"x": x}), model.acquisition({"x": x})
        plt.clear_figure(); plt.plot_size(92, 24); plt.theme("pro")
        for curve, colour in ((belief.low, "blue"), (belief.high, "blue"), (belief.mean, "cyan")):
            plt.plot(x.tolist(), curve.tolist(), marker="braille", color=colour)
        plt.scatter([t.params["x"] for t in study.trials], [t.value for t in study.trials], marker="o")
        plt.vline(x[score.argmax()]); plt.hline(0)
        self.query_one("#upper").update(Text.from_ansi(plt.build()))
        plt.clear_figure(); plt.plot_size(92, 12); plt.theme("pro")
        plt.plot(x.tolist(), score.tolist(), marker="braille", fillx=True); plt.vline(x[score.argmax()])
        self.query_one("#lower").update(Text.from_ansi(plt.build()))
        self.query_one("#count").update(f"Samples {len(study.trials)}")
Plain().run()
"""


def opened(argv):
    return Terminal(argv, TERM="xterm-256color", COLORTERM="truecolor", LANG="C.UTF-8")


def first_frame(argv, mark):
    began, seen = time.perf_counter(), b""
    with opened(argv) as terminal:
        while mark not in seen:
            seen += terminal.receive(30)
        return time.perf_counter() - began


def answer(terminal, key, quiet=0.25):
    """Seconds from a key to the first and to the last byte of what follows it, and how many bytes those are."""
    began, size, stamps = time.perf_counter(), 0, []
    terminal.send(key)
    while data := terminal.receive(quiet if stamps else 20):
        size += len(data)
        stamps.append(time.perf_counter() - began)
    return stamps[0], stamps[-1], size


def stepping():
    """The two apps take turns, so that a change in the machine's speed touches both."""
    ours, theirs = [], []
    for _ in range(3):
        with opened(BOTUI) as terminal, opened([sys.executable, "-c", PLAIN]) as plain:
            for each in terminal, plain:
                each.expect("Samples 3")
                answer(each, " ")
            for _ in range(15):
                ours.append(answer(terminal, " "))
                theirs.append(answer(plain, " "))
            idle = len(terminal.receive(3))
            memory = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(terminal.process.pid)])) / 1024
    _, times, sizes = zip(*ours, strict=True)
    return mean(times), mean(each[1] for each in theirs), max(sizes), idle, memory


def large_study(path, measure, trials=2000, parameters=20, **goals):
    space = {f"p{i}": Real(0, 1) for i in range(parameters)}
    study = Study(space, seed=0, path=path, **goals)
    rows = enumerate(np.random.default_rng(0).random((trials, parameters)))
    pairs = ((Asked(i, dict(zip(space, x.tolist(), strict=True))), Told(i, measure(x))) for i, x in rows)
    store_of(study).journal.append(*(event for pair in pairs for event in pair))
    return study


def bowls(x):
    return {"a": bowl(x), "b": bowl(1 - np.asarray(x)), "c": float(x[2])}


def bowl(x):
    return float(np.sum((np.asarray(x) - 0.3) ** 2 / np.arange(1, len(x) + 1) ** 2))


def longest_wait(terminal, seconds):
    """The longest that a key waits, with keys sent all the while that a view is worked out and drawn.

    The key is Ctrl-G, which the probe answers with a bell through the same queues as any other key.
    """
    waits, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end:
        began = time.perf_counter()
        terminal.send("\x07")
        while b"\x07" not in terminal.receive(30):
            pass
        waits.append(time.perf_counter() - began)
        time.sleep(0.005)
    return max(waits)


PROBED = """
from textual.binding import Binding
from botui.ui import app
class Probed(app.Botui):
    CSS_PATH = app.__file__.replace("app.py", "app.tcss")
    BINDINGS = [Binding("ctrl+g", "bell")]
app.Botui = Probed
from botui.cli import main
main()
"""


def main():
    compileall.compile_dir(Path(botui.__file__).parent, quiet=1)  # as an install does, and has for the baselines
    python = [sys.executable, "-c"]
    pairs = [(first_frame(BOTUI, "●".encode()), first_frame([*python, EMPTY], b"Samples")) for _ in range(25)]
    ours, empty = map(median, zip(*pairs, strict=True))
    print(f"first chart {ours * 1000:.0f} ms, empty app {empty * 1000:.0f} ms: {ours / empty:.2f} times (at most 2.5)")
    repaint, plain, size, idle, memory = stepping()
    print(
        f"key to repaint {repaint * 1000:.1f} ms, plain app {plain * 1000:.1f} ms: {repaint / plain:.2f} (at most 0.67)"
    )
    print(f"largest step {size / 1000:.1f} KB (at most 20), idle {idle} bytes, memory {memory:.0f} MB (under 120)")

    with opened([*BOTUI, "learn", "tradeoff"]) as terminal:
        terminal.expect("Samples 3")
        for view in "Model", "Front":
            answer(terminal, " " if view == "Model" else "V")
            _, times, sizes = zip(*(answer(terminal, " ") for _ in range(10)), strict=True)
            print(f"tradeoff, {view}: {mean(times) / repaint:.1f} repaints a step, of up to {max(sizes) / 1000:.1f} KB")

    others = ["Map", "Progress", "Importance", "Fit", "Trials"]
    watch_large(lambda x: {"value": bowl(x)}, [*others, "Model"], repaint)
    goals = {"objectives": {"a": "minimize", "b": "minimize"}, "require": ["c <= 0.8"]}
    watch_large(bowls, ["Model", *others, "Front"], repaint, **goals)


def watch_large(measure, views, repaint, **goals):
    """The last of the views is the one that the study opens on."""
    with tempfile.TemporaryDirectory() as folder:
        study = large_study(Path(folder, "large"), measure, **goals)
        with opened([sys.executable, "-c", PROBED, "open", store_of(study).journal.path]) as terminal:
            terminal.expect("Statistics")
            while terminal.receive(2):  # the rest of the first frame is no part of a step
                pass
            sizes = []
            for _ in range(5):
                trial = study.ask()
                study.tell(trial, measure(list(trial.params.values())))
                sizes.append(answer(terminal, "", quiet=2)[2])
            print(f"2,000 trials of 20 parameters, {views[-1]}: largest step {max(sizes) / 1000:.1f} KB (at most 20)")
            if goals:
                _, times, sizes = zip(*(answer(terminal, "\x1b[C") for _ in range(5)), strict=True)
                print(f"  a step along the front: {mean(times) / repaint:.1f} repaints, {max(sizes) / 1000:.1f} KB")
            for view in views:
                terminal.send("v")
                wait = longest_wait(terminal, 6 if view == "Importance" else 2)
                print(f"  {view}: a key waits up to {wait * 1000:.0f} ms, {wait / repaint:.1f} repaints (at most 3)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as settings:
        os.environ["XDG_CONFIG_HOME"] = settings
        main()
