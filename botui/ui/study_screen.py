"""The screen of a real study: it steers a runner, or takes results by hand. A table is only shown."""

import shlex
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.notifications import SeverityLevel

from botui.core import words
from botui.core.events import Command, Stopped
from botui.core.spec import parse_params, parse_result, write_parameter
from botui.core.state import State, Trial
from botui.run import control
from botui.ui.dialogs import Dialog
from botui.ui.frame import Frame, Subject
from botui.ui.theme import Look
from botui.ui.watch import Watch


class StudyScreen(Watch):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "step(1)", "Step", tooltip="One more trial: run it, or propose it and take its result"),
        Binding("5", "step(5)", "Run 5", tooltip="Five more trials"),
        Binding("p", "play", "Play", tooltip="Pause once the running trials end, or go on"),
        Binding(
            "e,enter", "edit", "Result", key_display="e", tooltip="Enter, correct or ignore the selected trial's result"
        ),
        Binding("n", "add", "New", tooltip="Enter an experiment that was not proposed"),
        Binding("u", "undo", "Undo", tooltip="Take the last trial back; asks first"),
        Binding("r", "reset", "Reset", tooltip="Take every trial back; asks first"),
    ]

    def __init__(self, subject: Subject, look: Look, trusted: bool = False) -> None:
        super().__init__(subject, look)
        self.study = subject.study
        self.trusted = self.study.state.command if trusted else None  # the command that the user has agreed to run
        self._opening_state = self.study.state
        self._told_of: Stopped | None = None
        self._proposing = False

    def applies(self, action: str) -> bool:
        name = action.partition("(")[0]
        if name not in ("step", "play", "edit", "add", "undo", "reset"):
            return super().applies(action)
        if not self.study.journal.path:
            return False
        if self._state.command:
            return name != "add"
        scripted = self.frame and self.frame.activity != "idle"  # a live runner without a command is a Python script
        return name != "play" and not scripted

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Keys that are typed ahead for a form that is about to open must not act here."""
        return not self._proposing and super().check_action(action, parameters)

    def label(self, binding: Binding) -> str:
        if binding.action == "play" and self.frame and self.frame.activity == "running":
            return "Pause"
        by_hand = self.frame and not self.frame.state.command
        return "Ask 5" if binding.action == "step(5)" and by_hand else binding.description

    def status(self, frame: Frame) -> str:
        state = frame.state
        if frame.activity != "idle":
            return "running" if frame.activity == "running" or frame.scene.running else "paused"
        if state.budget:
            finished = state.spent or (state.stopped and state.stopped.finished)
            return "finished" if finished else "stopped"
        return "by hand" if self.study.journal.path else "table"

    def redraw(self) -> None:
        super().redraw()
        stopped = self._state.stopped
        if stopped and stopped != self._told_of and stopped.reason != control.STOP:
            severity: SeverityLevel = "information" if stopped.finished else "error"
            title = "The run is done" if stopped.finished else "The run stopped"
            self.notify(words.printable(stopped.reason), title=title, severity=severity, markup=False, timeout=30)
        self._told_of = stopped

    def action_step(self, count: int) -> None:
        self.see(past=None, selected=None)
        if self._state.command:
            self._run(partial(control.allow, self.study, count))
        elif count == 1 and self._state.pending:
            self._form(self._state.pending[0])
        else:
            self._proposing = True
            self.worker.change(partial(self._propose, count))

    def action_play(self) -> None:
        if self.frame and self.frame.activity == "running":
            self.worker.change(partial(control.allow, self.study, 0))
        else:
            self._run(partial(control.play, self.study))

    def action_undo(self) -> None:
        if last := control.begun(self._state)[-1:]:
            text = f"Take back trial {last[0].id} ({words.result(self._state, last[0])})?"
            self._confirm("Undo", text, partial(control.take_back, self.study, last))

    def action_reset(self) -> None:
        if self.study.journal.path and control.begun(self._state):
            copy = control.copy_path(self.study.journal.path)
            text = f"Take back every trial, and start afresh? The study as it stands is kept as {copy.name}."
            self._confirm("Reset", text, partial(control.reset, self.study, copy))

    def action_edit(self) -> None:
        """The selected trial; without one, the oldest that waits, or else the last."""
        state, rows = self._state, self.frame.view.order if self.frame else []
        waiting = [trial.id for trial in state.pending if not trial.runner]
        choices = [self.sight.selected, *rows[:1], *waiting, *reversed(state.trials)]
        if trial := next((state.trials[key] for key in choices if key in state.trials), None):
            self._form(trial)

    def action_add(self) -> None:
        space = self._state.space

        def save(*texts: str) -> None:
            self.study.add(parse_params(space, dict(zip(space, texts, strict=False))), parse_result(texts[-1]))
            self.worker.wake()

        fields = [(name, "", write_parameter(parameter)) for name, parameter in space.items()]
        fields.append((self._state.objective.metric, "", "a number, or failed"))
        text = "An experiment that was not proposed. Numbers may lie outside their ranges."
        self.app.push_screen(Dialog("New experiment", text, {"Save": save, "Cancel": None}, tuple(fields)))

    def action_quit(self) -> None:
        def stop() -> None:
            self.worker.change(partial(control.stop, self.study))
            self.app.exit()

        if self._state.command and self.study.journal.runners():
            text = "Leave the run going? It needs no terminal, and botui open shows it again."
            self.app.push_screen(
                Dialog("Quit", text, {"Leave running": self.app.exit, "Stop it": stop, "Cancel": None})
            )
        else:
            self.app.exit()

    @property
    def _state(self) -> State:
        return self.frame.state if self.frame else self._opening_state

    def _run(self, raise_budget: Callable[[], object]) -> None:
        """A study's file may come from anyone, so its command is shown before this screen first starts it."""
        command = self._state.command
        assert command

        def go() -> None:
            with self.study.journal.locked():
                live = self.study.journal.runners()
                raise_budget()
            now = self.study.state.command
            if not live and now and self.trusted and _runs(now) == _runs(self.trusted):
                control.launch(self.study)

        def agree() -> None:
            self.trusted = command
            self.worker.change(go)

        if (self.trusted and _runs(self.trusted) == _runs(command)) or self.study.journal.runners():
            self.worker.change(go)
        else:
            shown = _visible(shlex.join(command.argv))
            cluster = f"\non the Dask cluster at {_visible(command.dask)}" if command.dask else ""
            options = [f"{name}={write_parameter(parameter)}" for name, parameter in self._state.space.items()]
            text = f"{shown}\n\nin {_visible(command.folder)}{cluster}\nwith {_visible('  '.join(options))}"
            self.app.push_screen(Dialog("Run this command?", text, {"No": None, "Yes, run it": agree}))

    def _confirm(self, heading: str, text: str, change: Callable[[], object]) -> None:
        self.app.push_screen(Dialog(heading, text, {"No": None, "Yes": partial(self.worker.change, change)}))

    def _propose(self, count: int) -> None:
        trials: list[Trial] = []
        try:
            trials += (self.study.ask() for _ in range(count))
        finally:
            self.app.call_later(self._proposed, trials, count)

    def _proposed(self, trials: list[Trial], count: int) -> None:
        self._proposing = False
        if count > 1:
            self.action_show("Trials")
        elif trials:
            self._form(trials[0])

    def _form(self, trial: Trial) -> None:
        def record(change: Callable[[], object]) -> None:
            change()  # here and not in the worker, so that if it fails, the form stays open with what was typed
            self.worker.wake()

        if self.app.screen is not self:
            return
        space, metric = self._state.space, self._state.objective.metric
        lines = [f"{name} = {words.setting(space, name, value)}" for name, value in trial.params.items()]
        buttons: dict[str, Callable[..., object] | None] = {
            "Save": lambda text: record(lambda: self.study.tell(trial, parse_result(text))),
            "Failed": lambda _: record(lambda: self.study.tell(trial, None)),
            "Include" if trial.ignored else "Ignore": lambda _: record(
                lambda: self.study.ignore(trial, not trial.ignored)
            ),
            "Later" if trial.state == "pending" else "Cancel": None,
        }
        value = "" if trial.value is None else repr(trial.value).removesuffix(".0")
        self.app.push_screen(Dialog(f"Trial {trial.id}", "\n".join(lines), buttons, ((metric, value, "a number"),)))


def _runs(command: Command) -> object:
    return command.argv, command.folder, command.dask


def _visible(text: str) -> str:
    """What is agreed to must be seen whole, control characters too."""
    return text if text.isprintable() else repr(text)
