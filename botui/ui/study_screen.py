"""The screen of a real study: it steers a runner, or takes results by hand. A table is only shown."""

import shlex
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from textual.binding import BindingType
from textual.notifications import SeverityLevel

from botui.core import words
from botui.core.errors import BotuiError
from botui.core.events import Command, Stopped
from botui.core.space.settings import Space
from botui.core.space.spec import write_parameter
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.report import sentences
from botui.run import control
from botui.run.command import line_of, recipe, visible
from botui.run.system import check_posix
from botui.study.running import RunControl, is_finished, undoable_trials
from botui.ui import forms, keys
from botui.ui.dialogs import Dialog, Menu
from botui.ui.frame import Frame, Session
from botui.ui.theme import Theme
from botui.ui.viewer import Viewer

OF_A_RUN = {"run", "play", "pause", "edit", "undo", "reset"}  # the actions that change a study
BY_HAND = {"ask", "edit", "add", "undo", "reset"}


class StudyScreen(Viewer):
    BINDINGS: ClassVar[list[BindingType]] = keys.STUDY

    def __init__(self, session: Session, theme: Theme, trusted: bool = False) -> None:
        super().__init__(session, theme)
        self.store = session.store
        self.run = RunControl(session.store)
        self.trusted = self.store.state.command if trusted else None  # the command that the user has agreed to run
        self._opening_state = self.store.state
        self._told_of: Stopped | None = None
        self._remarks: set[str] = set()  # those of the runner that have been shown
        self._proposing = False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        is_change = action in OF_A_RUN | BY_HAND
        allowed = action in self._changes_allowed() if is_change else super().check_action(action, parameters)
        # Keys that are typed ahead for a form that is about to open must not act here. None keeps them in the footer.
        return None if allowed and self._proposing else allowed

    def _changes_allowed(self) -> set[str]:
        activity = self.frame.activity if self.frame else "idle"
        if self._state.command:
            return OF_A_RUN - {"play" if activity == "running" else "pause"}
        is_scripted = activity != "idle"  # a live runner without a command is a Python script
        return BY_HAND if self.store.journal.path and not is_scripted else set()

    def status(self, frame: Frame) -> str:
        state = frame.state
        if frame.activity != "idle":
            return "running" if frame.activity == "running" or frame.scene.running else "paused"
        if state.budget:
            return "finished" if is_finished(state) else "stopped"
        return "table" if frame.session.batch else "by hand"

    def redraw(self) -> None:
        super().redraw()
        stopped = self._state.stopped
        if self.frame and self.frame.activity == "idle" and (reason := control.last_words(self.store)):
            stopped = Stopped(reason)
        for remark in control.remarks(self.store) if self._state.command else ():
            if remark not in self._remarks:
                self._remarks.add(remark)
                self.notify(words.printable(remark), severity="warning", markup=False, timeout=60)
        if stopped and stopped != self._told_of and not stopped.requested and not self._ask_for_the_line():
            severity: SeverityLevel = "information" if stopped.finished else "error"
            title = "The run is done" if stopped.finished else "The run stopped"
            self.notify(words.printable(stopped.reason), title=title, severity=severity, markup=False, timeout=30)
        self._told_of = stopped

    def action_run(self, count: int) -> None:
        self.see(past=None, selected=None)
        self._launch(partial(self.run.allow, count))

    def action_ask(self, count: int) -> None:
        self.see(past=None, selected=None)
        if count == 1 and self._state.pending:
            self._form(self._state.pending[0])
        else:
            self._proposing = True
            self.worker.change(partial(self._propose, count))

    def action_play(self) -> None:
        self._launch(self.run.play)

    def action_pause(self) -> None:
        self.worker.change(partial(self.run.allow, 0))

    def action_undo(self) -> None:
        if last := undoable_trials(self._state)[-1:]:
            state = self._state
            trial = last[0]
            is_brief = trial.state != "done" or len(state.outcomes) == 1
            first = state.of(next(iter(state.outcomes)))
            result = words.outcome(first, trial) if is_brief else sentences.measured(state, trial)
            text = f"Take back trial {trial.id} ({result})?"
            self._confirm("Undo", text, partial(self.run.take_back, last))

    def action_reset(self) -> None:
        if self.store.journal.path and undoable_trials(self._state):
            copy = control.copy_path(self.store.journal.path)
            text = f"Take back every trial, and start afresh? The study as it stands is kept as {copy.name}."
            self._confirm("Reset", text, partial(control.reset, self.store, copy))

    def action_edit(self) -> None:
        """The selected trial; without one, the oldest that waits, or else the last."""
        state = self._state
        rows = self.frame.view.order if self.frame else []
        waiting = [trial.id for trial in state.pending if not trial.runner]
        choices = [self.view_state.selected, *rows[:1], *waiting, *reversed(state.trials)]
        if trial := next((state.trials[key] for key in choices if key in state.trials), None):
            self._form(trial)

    def action_add(self) -> None:
        self.app.push_screen(forms.experiment_form(self.store, self._state, self.worker.wake))

    def action_quit(self) -> None:
        def stop() -> None:
            self.worker.change(partial(control.stop, self.store))
            self.app.exit()

        if self._state.command and self.store.runners.live():
            text = "Leave the run going? It needs no terminal, and botui open shows it again."
            self.app.push_screen(
                Dialog("Quit", text, {"Leave running": self.app.exit, "Stop it": stop, "Cancel": None})
            )
        else:
            self.app.exit()

    @property
    def _state(self) -> State:
        return self.frame.state if self.frame else self._opening_state

    def _launch(self, raise_budget: Callable[[], object]) -> None:
        """A study's file may come from anyone, so its command is shown before this screen first starts it."""
        command = self._state.command
        assert command
        if self._ask_for_the_line(self.store.state):
            return

        def go() -> None:
            check_posix()
            with self.store.journal.locked():
                live = self.store.runners.live()
                raise_budget()
            now = self.store.state.command
            if not live and now and self.trusted and _runs(now) == _runs(self.trusted):
                control.launch(self.store)

        def agree() -> None:
            self.trusted = command
            self.worker.change(go)

        if (self.trusted and _runs(self.trusted) == _runs(command)) or self.store.runners.live():
            self.worker.change(go)
        else:
            text = _to_agree_to(command, self._state.space)
            self.app.push_screen(Dialog("Run this command?", text, {"No": None, "Yes, run it": agree}))

    def _ask_for_the_line(self, state: State | None = None) -> bool:
        """Show the question that has stopped the run, if there is one. Its answer sets the run going again."""
        state = state or self._state
        if not state.in_question or self.store.runners.live():
            return False
        from botui.run.metrics import questions  # slow to import

        def answer(index: int | None) -> None:
            if question and index is not None:
                try:
                    questions.answer(self.store, question, question.options[index])
                except BotuiError as error:
                    self.refuse(error)
                else:
                    self._launch(self.run.carry_on)

        if (question := questions.open_question(state)) and self.app.screen is self:
            rows = [(each.line, each.note) for each in question.options]
            text = "The trial is kept, and later ones are read in the same way."
            self.app.push_screen(Menu(question.text, text, rows), answer)
        return question is not None

    def _confirm(self, heading: str, text: str, change: Callable[[], object]) -> None:
        self.app.push_screen(Dialog(heading, text, {"No": None, "Yes": partial(self.worker.change, change)}))

    def _propose(self, count: int) -> None:
        trials: list[TrialRecord] = []
        try:
            trials += (self.store.ask() for _ in range(count))
        finally:
            self.app.call_later(self._proposed, trials, count)

    def _proposed(self, trials: list[TrialRecord], count: int) -> None:
        self._proposing = False
        if count > 1:
            self.see(selected=trials[0].id if trials else None)  # the table has the newest on top
            self.action_show("Trials")
        elif trials:
            self._form(trials[0])

    def _form(self, trial: TrialRecord) -> None:
        if self.app.screen is self:
            self.app.push_screen(forms.result_form(self.store, self._state, trial, self.worker.wake))


def _runs(command: Command) -> object:
    return recipe(command), command.folder, command.dask


def _to_agree_to(command: Command, space: Space) -> str:
    lines = [line_of(command.env, command.argv), ""]
    if command.templates:
        lines += [f"filling in {shlex.join(command.templates)}", ""]
    lines.append(f"in {command.folder}")
    if command.dask:
        lines.append(f"on the Dask cluster at {command.dask}")
    lines.append("with " + "  ".join(f"{name}={write_parameter(parameter)}" for name, parameter in space.items()))
    return "\n".join(map(visible, lines))
