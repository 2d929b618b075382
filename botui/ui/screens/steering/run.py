"""Starting, pausing and leaving a run of a command, and telling the user what its runner has to say."""

from collections.abc import Callable, Sequence
from functools import partial

from botui.core import words
from botui.core.errors import join_with_and
from botui.core.events import Command, Stopped
from botui.core.state import State
from botui.run import check_posix, control, files
from botui.run.command import command_identity, describe_for_consent
from botui.study.running import RunControl, has_run_successfully
from botui.ui.frames.frame import Session
from botui.ui.screens.dialogs import Buttons, Dialog, FormField, Menu
from botui.ui.screens.keyed import ScreenFactory
from botui.ui.screens.navigation import NavigableScreen
from botui.ui.screens.steering.reasons import StudySituation
from botui.ui.theme import Theme
from botui.ui.views.shared.scene import Scene


class RunScreen(NavigableScreen):
    """A screen that steers a run. It runs no trial itself, but changes the budget and starts a runner's process.

    A study's file may come from anyone, so the user is shown its command before it first runs. `trusted` is a command
    that they have agreed to already, or True if they have just typed the study's own.
    """

    def __init__(self, session: Session, theme: Theme, trusted: Command | bool = False) -> None:
        super().__init__(session, theme)
        self._store = session.store
        self._run_control = RunControl(session.store)
        self._opening_state = self._store.state
        self._trusted_command = self._opening_state.command if trusted is True else trusted or None
        self._reported_stop: Stopped | None = None
        self._reported_warnings: set[str] = set()
        self._skips_next_ending = False  # set while a run that had ended takes a step, which should not change the view

    @property
    def factory(self) -> ScreenFactory:
        """What makes this screen anew on the same study, still trusting the same command."""
        return partial(type(self), self.session, trusted=self._trusted_command or False)

    @property
    def _shown_state(self) -> State:
        """The study's state as of the frame on show, or as it was opened. Reading it never waits for the file."""
        return self.frame.state if self.frame else self._opening_state

    @property
    def _situation(self) -> StudySituation:
        """The kind of study, and how its run stands as of the frame on show."""
        return StudySituation(self.session, self._shown_state, self.frame.activity if self.frame else "idle")

    def _present_scene(self) -> Scene:
        """A scene of the present: that on show, with its fitted model, or else a new one. For the worker's thread."""
        frame = self.frame
        return frame.scene if frame and not frame.scene.next_in_history else self.session.scene(self._store.state)

    def why_not(self, action: str) -> str:
        """Why the named action cannot act at present, or an empty string if it can."""
        return self._situation.why_not(action) or super().why_not(action)

    def _open_form(self, heading: str, text: str, buttons: Buttons, fields: Sequence[FormField] = ()) -> None:
        """Open a dialog whose buttons' functions run on the worker's thread."""
        self.app.push_screen(Dialog(heading, text, buttons, fields, submit=self.worker.submit))

    # What the runner has to say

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
        """Say once what went wrong, if that is why the run has ended. If it stopped on a question, ask that instead."""
        state = self._shown_state
        stopped = state.stopped
        if state.command and not (stopped or self._situation.is_live) and (reason := control.crash_reason(self._store)):
            stopped = Stopped(reason)  # the runner died without recording why in the study
        is_news = stopped and stopped != self._reported_stop and not (stopped.requested or stopped.finished)
        if stopped and is_news and not self._ask_metric_question(state):
            if state.stopped:
                self._show_ending()
            else:
                reason = words.printable(stopped.reason)
                self.notify(reason, title="The run stopped", severity="error", markup=False, timeout=30)
        self._reported_stop = stopped

    def _show_ending(self) -> None:
        """Go to the present in Overview, which says how the run has ended."""
        self.change_view_state(before_trial=None)
        if self.view_state.view != "Overview":
            self.action_show_view("Overview")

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

        def keep_answer(index: int) -> None:
            """Keep the chosen line as the one that gives the result, and go on with the run."""
            questions.keep_answer(self._store, question, question.options[index])
            self.call_later(self._continue_run, self._run_control.clear_stop, self._store.state)

        def on_close(index: int | None) -> None:
            if index is not None:  # otherwise the user will decide later
                self.worker.submit(partial(keep_answer, index))

        if self.app.screen is self:
            rows = [(option.line, option.note) for option in question.options]
            text = "The trial is kept, and later ones are read in the same way."
            self.app.push_screen(Menu(question.text, text, rows), on_close)
        return True

    # Letting trials start

    def _run_trials(self, count: int) -> None:
        """Let the runner start this many more trials, and then pause."""
        self.change_view_state(before_trial=None, selected=None)
        self._skips_next_ending |= self._situation.has_ended
        self._continue_run(partial(self._run_control.allow_more, count))

    def action_play(self) -> None:
        """Let the run go on without pausing."""
        self._continue_run(self._run_control.resume)

    def action_pause(self) -> None:
        """Let the running trials end, and start no more."""
        self.worker.submit(partial(self._run_control.allow_more, 0))
        notes = ["No more trials start."]
        if self._situation.running_ids:
            notes.append("Those that are running may finish, or K stops one.")
        if (budget := self._shown_state.budget) and budget.deadline:
            notes.append("The time limit's clock runs on.")
        self.flash(" ".join(notes))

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

    def _continue_run(self, raise_budget: Callable[[], object], state: State | None = None) -> None:
        """Raise the run's budget and start a runner if none is live, asking first if its command is not yet trusted.

        `raise_budget` is called on the worker's thread. Give the `state` if that of the frame is known to be too old.
        """
        if self._ask_metric_question(state or self._shown_state):
            return

        def raise_budget_and_launch(accepts_edits: bool = False) -> None:
            from botui.run.prepare.study import prepare_to_go_on  # slow to import

            check_posix()
            store = self._store
            with store.journal.locked():
                command = store.state.command
                # The file may have changed since the user agreed to its command.
                should_launch = not store.runners.live() and self._is_trusted(command)
                if command and should_launch:
                    edited = files.edited(command, command.folder)
                    if edited and has_run_successfully(store.state) and not accepts_edits:
                        self.call_later(self._ask_about_edits, edited, partial(raise_budget_and_launch, True))
                        return
                    prepare_to_go_on(store)
                raise_budget()
            if should_launch:
                control.start_runner(store)

        if self._store.runners.live():
            self.worker.submit(raise_budget_and_launch)
        else:
            self._once_trusted(partial(self.worker.submit, raise_budget_and_launch))

    def _ask_about_edits(self, names: Sequence[str], go_on: Callable[[], object]) -> None:
        """Ask whether the results still hold although these files have changed, and if they do, submit `go_on`."""
        text = (
            f"The results so far were measured before a change to {join_with_and(names)}. Go on only if the same "
            "settings would still give the same results. If not, N starts a new study."
        )
        buttons: Buttons = {"No": None, "Yes, go on": partial(self.worker.submit, go_on)}
        self.app.push_screen(Dialog("Do the results still hold?", text, buttons))

    def _once_trusted(self, go_on: Callable[[], object]) -> None:
        """Call a function once the user has agreed to run the study's command, which they are asked only once."""
        command = self._shown_state.command
        assert command

        def agree() -> None:
            self._trusted_command = command
            self.call_later(go_on)  # once the question has closed

        if self._is_trusted(command):
            go_on()
        else:
            text = describe_for_consent(command, self._shown_state.space)
            self.app.push_screen(Dialog("Run this command?", text, {"No": None, "Yes, run it": agree}))

    def _is_trusted(self, command: Command | None) -> bool:
        """Whether a command runs the same thing, in the same place, as the one that the user has agreed to."""
        trusted = self._trusted_command
        if not (trusted and command):
            return False
        return (command_identity(command), command.folder, command.dask) == (
            command_identity(trusted),
            trusted.folder,
            trusted.dask,
        )
