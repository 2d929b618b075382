"""The screen of a real study, which steers a run of a command or takes results by hand.

A table, a study in memory and a study that a Python script is running are only shown.
"""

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
from botui.run import check_posix, control
from botui.run.command import command_identity, escape_unprintable, join_for_shell
from botui.study.running import RunControl, is_finished, undoable_trials
from botui.ui.frames.frame import Frame, Session
from botui.ui.screens import forms, keys
from botui.ui.screens.dialogs import Dialog, Menu
from botui.ui.screens.navigation import NavigableScreen
from botui.ui.theme import Theme

# The actions that change a study which runs a command, and those that change one whose results are typed in.
RUN_ACTIONS = {"step", "play", "pause", "edit", "undo", "reset"}
BY_HAND_ACTIONS = {"step", "edit", "add", "undo", "reset"}


class StudyScreen(NavigableScreen):
    """The screen of a study or a table.

    It never runs a trial itself. It changes the study's budget, and starts a runner in a process of its own. A study's
    file may come from anyone, so the user is shown its command first, unless `trusted` says that they just typed it.
    """

    BINDINGS: ClassVar[list[BindingType]] = [*keys.TABLE_KEYS, *keys.STEP_KEYS, *keys.STUDY_KEYS, *keys.SESSION_KEYS]

    def __init__(self, session: Session, theme: Theme, trusted: bool = False) -> None:
        super().__init__(session, theme)
        self._store = session.store
        self._run_control = RunControl(session.store)
        self._trusted_command = self._store.state.command if trusted else None  # the user has agreed to run this
        self._opening_state = self._store.state
        self._reported_stop: Stopped | None = None
        self._reported_warnings: set[str] = set()
        self._is_proposing = False

    @property
    def _shown_state(self) -> State:
        """The study's state as of the frame on show, or as it was opened. Reading it never waits for the file."""
        return self.frame.state if self.frame else self._opening_state

    def why_not(self, action: str) -> str:
        """Why the named action cannot act at present, or an empty string if it can."""
        if self._is_proposing:  # keys that are typed ahead for a form that is about to open must not act here
            return "The next trial is being chosen."
        if action in RUN_ACTIONS | BY_HAND_ACTIONS and action not in self._allowed_changes():
            return "That does not apply to this study at present."
        return super().why_not(action)

    def footer_actions(self) -> list[str]:
        """Stepping and pausing, then the view's own keys."""
        return ["step(1)", "play", "pause", "next_view(1)", *self.view_actions(), "edit", "app.home"]

    def action_step(self, count: int) -> None:
        """Run this many more trials, or propose them if their results are typed in."""
        (self.action_run if self._shown_state.command else self.action_ask)(count)

    def _allowed_changes(self) -> set[str]:
        """The names of the actions that may change this study at present."""
        activity = self.frame.activity if self.frame else "idle"
        if self._shown_state.command:
            return RUN_ACTIONS - {"play" if activity == "running" else "pause"}
        is_run_by_script = activity != "idle"  # a live runner without a command is a Python script
        return BY_HAND_ACTIONS if self._store.journal.path and not is_run_by_script else set()

    def status_text(self, frame: Frame) -> str:
        """The state of the run in a word, or "table" or "by hand" if there has been no run."""
        if frame.activity != "idle":
            return "running" if frame.activity == "running" or frame.scene.running else "paused"
        if frame.state.budget:
            return "finished" if is_finished(frame.state) else "stopped"
        return "table" if frame.session.batch else "by hand"

    def redraw(self) -> None:
        """Draw the frame on show, and tell the user of anything new that the runner has to say."""
        super().redraw()
        self._report_runner_warnings()
        self._report_stop()

    def _report_runner_warnings(self) -> None:
        """Show each warning in the runner's log, once."""
        for warning in control.runner_warnings(self._store) if self._shown_state.command else ():
            if warning not in self._reported_warnings:
                self._reported_warnings.add(warning)
                self.notify(words.printable(warning), severity="warning", markup=False, timeout=60)

    def _report_stop(self) -> None:
        """Say once why the run has ended, unless the user ended it. If it stopped on a question, ask that instead."""
        stopped = self._shown_state.stopped
        if self.frame and self.frame.activity == "idle" and (reason := control.crash_reason(self._store)):
            stopped = Stopped(reason)  # the runner died without recording why in the study
        is_news = stopped and stopped != self._reported_stop and not stopped.requested
        if stopped and is_news and not self._ask_metric_question(self._shown_state):
            severity: SeverityLevel = "information" if stopped.finished else "error"
            title = "The run is done" if stopped.finished else "The run stopped"
            self.notify(words.printable(stopped.reason), title=title, severity=severity, markup=False, timeout=30)
        self._reported_stop = stopped

    # Running a command

    def action_run(self, count: int) -> None:
        """Let the runner start this many more trials, and then pause."""
        self.change_view_state(before_trial=None, selected=None)
        self._continue_run(partial(self._run_control.allow_more, count))

    def action_play(self) -> None:
        """Let the run go on without pausing."""
        self._continue_run(self._run_control.resume)

    def action_pause(self) -> None:
        """Let the running trials end, and start no more."""
        self.worker.submit(partial(self._run_control.allow_more, 0))

    def action_quit(self) -> None:
        """End the application, after asking whether a live run should be left going."""

        def stop_and_exit() -> None:
            self.worker.submit(partial(control.stop_runner, self._store))
            self.app.exit()

        if self._shown_state.command and self._store.runners.live():
            text = "Leave the run going? It needs no terminal, and botui open shows it again."
            self.app.push_screen(
                Dialog("Quit", text, {"Leave running": self.app.exit, "Stop it": stop_and_exit, "Cancel": None})
            )
        else:
            self.app.exit()

    def _continue_run(self, raise_budget: Callable[[], object]) -> None:
        """Raise the run's budget and start a runner if none is live, asking first if its command is not yet trusted."""
        command = self._shown_state.command
        assert command
        if self._ask_metric_question(self._store.state):
            return

        def raise_budget_and_launch() -> None:
            check_posix()
            with self._store.journal.locked():
                was_live = self._store.runners.live()
                raise_budget()
            latest_command = self._store.state.command  # the file may have changed since the user agreed
            if not was_live and latest_command and self._is_trusted(latest_command):
                control.start_runner(self._store)

        def agree() -> None:
            """Trust the command from now on, and run it."""
            self._trusted_command = command
            self.worker.submit(raise_budget_and_launch)

        if self._is_trusted(command) or self._store.runners.live():
            self.worker.submit(raise_budget_and_launch)
        else:
            text = _describe_command(command, self._shown_state.space)
            self.app.push_screen(Dialog("Run this command?", text, {"No": None, "Yes, run it": agree}))

    def _is_trusted(self, command: Command) -> bool:
        """Whether a command runs the same thing, in the same place, as the one that the user has agreed to."""
        trusted = self._trusted_command
        if not trusted:
            return False
        return (command_identity(command), command.folder, command.dask) == (
            command_identity(trusted),
            trusted.folder,
            trusted.dask,
        )

    def _ask_metric_question(self, state: State) -> bool:
        """Ask which line of a trial's output is its result, if the run has stopped on that. Returns whether it has.

        The answer sets the run going again.
        """
        if not state.awaiting_line_choice or self._store.runners.live():
            return False
        from botui.run.metrics import questions  # slow to import

        question = questions.open_question(state)
        if question is None:
            return False

        def answer(index: int | None) -> None:
            """Keep the chosen line as the one that gives the result, and go on with the run."""
            if index is None:  # the user will decide later
                return
            try:
                questions.keep_answer(self._store, question, question.options[index])
            except BotuiError as error:
                self.show_error(error)
            else:
                self._continue_run(self._run_control.clear_stop)

        if self.app.screen is self:
            rows = [(option.line, option.note) for option in question.options]
            text = "The trial is kept, and later ones are read in the same way."
            self.app.push_screen(Menu(question.text, text, rows), answer)
        return True

    # Results by hand

    def action_ask(self, count: int) -> None:
        """Propose this many trials. For one trial, open the form for its result, using a pending trial if one waits."""
        self.change_view_state(before_trial=None, selected=None)
        if count == 1 and self._shown_state.pending:
            self._open_result_form(self._shown_state.pending[0])
        else:
            self._is_proposing = True
            self.worker.submit(partial(self._propose, count))

    def action_edit(self) -> None:
        """Open the form for a result: the selected trial's, the top row's, the oldest waiting, or else the newest."""
        state = self._shown_state
        top_row = self.frame.view.trial_order[:1] if self.frame else []
        waiting = [trial.id for trial in state.pending if not trial.runner]
        candidates = [self.view_state.selected, *top_row, *waiting, *reversed(state.trials)]
        if trial := next((state.trials[trial_id] for trial_id in candidates if trial_id in state.trials), None):
            self._open_result_form(trial)

    def action_add(self) -> None:
        """Open the form for an experiment that was not proposed."""
        self.app.push_screen(forms.experiment_form(self._store, self._shown_state, self.worker.wake))

    def _propose(self, count: int) -> None:
        """Ask the study for some trials, on the worker's thread. Those that it gives are shown even if one fails."""
        trials: list[TrialRecord] = []
        try:
            for _ in range(count):
                trials.append(self._store.ask())
        finally:
            self.app.call_later(self._show_proposals, trials, count)

    def _show_proposals(self, trials: list[TrialRecord], count_asked: int) -> None:
        """Open the form for a single proposal, or show several in the table of trials with the first selected."""
        self._is_proposing = False
        if count_asked > 1:
            self.change_view_state(selected=trials[0].id if trials else None)  # the top row would be the last of them
            self.action_show_view("Trials")
        elif trials:
            self._open_result_form(trials[0])

    def _open_result_form(self, trial: TrialRecord) -> None:
        """Open the form for a trial's result, unless a dialog is open already."""
        if self.app.screen is self:
            self.app.push_screen(forms.result_form(self._store, self._shown_state, trial, self.worker.wake))

    # Taking trials back

    def action_undo(self) -> None:
        """Take the last trial back, after asking."""
        state = self._shown_state
        if not (trials := undoable_trials(state)):
            return
        trial = trials[-1]
        if trial.state == "done" and len(state.outcomes) > 1:
            result = sentences.measured_outcomes(state, trial)
        else:
            result = words.result_or_state(state.measurements(next(iter(state.outcomes))), trial)
        self._confirm(
            "Undo", f"Take back trial {trial.id} ({result})?", partial(self._run_control.undo_trials, [trial])
        )

    def action_reset(self) -> None:
        """Take every trial back, after asking, and keep a copy of the study's file as it was."""
        if self._store.journal.path and undoable_trials(self._shown_state):
            copy = control.backup_path(self._store.journal.path)
            text = f"Take back every trial, and start afresh? The study as it stands is kept as {copy.name}."
            self._confirm("Reset", text, partial(control.reset, self._store, copy))

    def _confirm(self, heading: str, text: str, change: Callable[[], object]) -> None:
        """Ask a question whose default is No, and submit the change if the user says Yes."""
        self.app.push_screen(Dialog(heading, text, {"No": None, "Yes": partial(self.worker.submit, change)}))


def _describe_command(command: Command, space: Space) -> str:
    """All that a user must see before agreeing to run a command, with control characters spelt out."""
    lines = [join_for_shell(command.env, command.argv), ""]
    if command.templates:
        lines += [f"filling in {shlex.join(command.templates)}", ""]
    lines.append(f"in {command.folder}")
    if command.dask:
        lines.append(f"on the Dask cluster at {command.dask}")
    lines.append("with " + "  ".join(f"{name}={write_parameter(parameter)}" for name, parameter in space.items()))
    return "\n".join(map(escape_unprintable, lines))
