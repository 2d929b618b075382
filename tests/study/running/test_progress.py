"""The progress bar of `Study.optimize`."""

import io
import sys

import pyte

from botui import Choice, Real, Study


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def lines(self):
        screen = pyte.Screen(70, 12)
        pyte.Stream(screen).feed(self.getvalue().replace("\n", "\r\n"))
        return [line.strip("━╸╺ ") for line in screen.display if line.strip()]


def on_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "70")
    monkeypatch.setattr("rich.console.detect_legacy_windows", lambda: False)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    return terminal


def test_the_bar_leaves_the_objectives_output_alone(capsys, monkeypatch):
    terminal = on_terminal(monkeypatch)

    def objective(params):
        print("result")
        print("[b]note", file=sys.stderr)
        Study({"y": Real(0, 1)}).optimize(lambda params: 0, 1)  # this one gets no bar
        return 1

    Study({"x": Real(0, 1)}).optimize(objective, 2)
    assert [line.partition(" · ")[0] for line in terminal.lines()] == ["0/2", "[b]note", "1/2", "[b]note", "2/2"]
    assert capsys.readouterr().out == "result\n" * 2


def test_a_timeout_alone_shows_no_total(monkeypatch):
    terminal = on_terminal(monkeypatch)
    Study({"x": Choice([1, 2])}, exact=True).optimize(lambda params: params["x"], timeout=3600)
    assert terminal.lines()[0].startswith("2 trials · ")


def test_nothing_is_printed_off_a_terminal_or_without_stderr(capsys, monkeypatch):
    study = Study({"x": Real(0, 1)})
    study.optimize(lambda params: 1, 1)
    monkeypatch.setattr(sys, "stderr", None)
    study.optimize(lambda params: 1, 2)
    assert len(study.trials) == 2 and capsys.readouterr() == ("", "")
