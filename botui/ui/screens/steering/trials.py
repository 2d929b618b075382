"""The actions on single trials: trying a setting, entering a result, stopping, filtering and taking back."""

from collections.abc import Callable
from functools import partial

from botui.core import words
from botui.core.space.settings import Params
from botui.core.trials import TrialRecord
from botui.report import sentences
from botui.run import control
from botui.study.running import undoable_trials
from botui.ui.screens import forms
from botui.ui.screens.dialogs import Dialog, FollowUp, FormField, Menu
from botui.ui.screens.steering.run import RunScreen
from botui.ui.views.shared.view import View


class TrialsScreen(RunScreen):
    """A screen on which the user chooses, measures and takes back trials, in a run or by hand."""

    _is_proposing = False

    def why_not(self, action: str) -> str:
        """Why the named action cannot act at present, or an empty string if it can."""
        # Keys that are typed ahead for a form that is about to open must not act here. Quitting always can.
        if self._is_proposing and action != "quit":
            return "The next trial is being chosen."
        return super().why_not(action)

    def _with_latest_view(self, use: Callable[[View, TrialRecord | None], object]) -> None:
        """Call a function with the view for the user's latest keys, and with the trial that it has selected, if any.

        If that view's frame has not come yet, the view is built on the worker's thread first.
        """
        frame, view_state, spec = self.frame, self.view_state, self.view_spec

        def finish(view: View) -> None:
            focus = (
                view_state.selected if view_state.selected in view.trial_order else next(iter(view.trial_order), None)
            )
            if view.trial_cursor:
                focus = view.trial_cursor.focus
            if self.app.screen is self:
                use(view, None if focus is None else self._shown_state.trials.get(focus))

        def build() -> None:
            is_same_moment = frame and frame.view_state.before_trial == view_state.before_trial
            scene = frame.scene if frame and is_same_moment else None
            scene = scene or self.session.scene(self._store.state, view_state.before_trial)
            memo = frame.view.memo if frame and frame.view_state.view == view_state.view else None
            self.call_later(finish, spec.build(scene, view_state, memo))

        if frame and frame.view_state == view_state:
            finish(frame.view)
        else:
            self.worker.submit(build)

    # Trying a setting

    def action_step(self, count: int) -> None:
        """Run this many more trials, or propose them if their results are typed in."""
        (self._run_trials if self._shown_state.command else self._propose_trials)(count)

    def action_try_setting(self) -> None:
        """Try the setting at the cursor. That of a selected trial goes into a form first, to be varied or repeated."""

        def try_in(view: View, trial: TrialRecord | None) -> None:
            if trial and trial.state == "pending" and self._situation.is_by_hand:
                self._open_result_form(trial)
            elif trial:
                self._open_setting_form(trial.params)
            elif not view.setting:
                has_cursor = any(panel.has_cursor for panel in view.panels)
                way = "put it on the chart with ← and →" if has_cursor else "this view has none"
                self.flash(f"Enter tries the setting at the cursor, but {way}. Or type a setting with n.")
            elif self._situation.is_by_hand:
                self._make_pending(lambda: self._store.ask_at(view.setting))
            else:
                self.worker.submit(lambda: self.call_later(self._queue(view.setting, should_run=True)))

        self._with_latest_view(try_in)

    def action_add(self) -> None:
        """Open the form for a setting of the user's own."""
        self._open_setting_form(Params())

    def _open_setting_form(self, params: Params) -> None:
        """Open a form that starts from some values: to queue a setting in a run, or by hand to record an experiment."""
        situation = self._situation
        if situation.is_by_hand:
            form = forms.experiment_form(self._store, situation.state, params, self.worker.submit)
        else:
            run, queue = (partial(self._queue, should_run=should_run) for should_run in (True, False))
            uses = {"Queue": run} if situation.activity == "running" else {"Run now": run, "Queue for later": queue}
            form = forms.queue_form(situation.state, params, uses, self.worker.submit)
        self.app.push_screen(form)

    def _queue(self, values: Params, should_run: bool) -> FollowUp:
        """Queue some values, on the worker's thread, unless they are queued already. Returns what is left to do."""
        with self._store.journal.locked():
            if values not in self._store.state.queue:
                self._store.enqueue(values)
        state = self._store.state

        def say_and_run() -> None:
            when = "to run before any new proposal" if should_run else "for when the run goes on"
            self.flash(f"Queued {words.assignments(state.space, values)}, {when}.")
            if should_run and state.command:
                self._skips_next_ending |= self._situation.has_ended
                self._continue_run(self._run_control.allow_queue)

        return say_and_run

    # Results by hand

    def _propose_trials(self, count: int) -> None:
        """Propose this many trials. For one trial, open the form for its result, using a pending trial if one waits."""
        self.change_view_state(before_trial=None, selected=None)
        if count == 1 and self._shown_state.pending:
            self._open_result_form(self._shown_state.pending[0])
        else:
            self._make_pending(self._store.ask, count)

    def action_edit(self) -> None:
        """Open the form for a result: the selected trial's, the oldest waiting, or else the newest."""

        def edit_in(view: View, selected: TrialRecord | None) -> None:
            state = self._shown_state
            waiting = [trial.id for trial in state.pending if not trial.runner]
            candidates = [selected.id if selected and view.trial_order else self.view_state.selected, *waiting]
            trial_id = next((each for each in candidates if each in state.trials), max(state.trials, default=None))
            if trial_id is not None:
                self._open_result_form(state.trials[trial_id])

        self._with_latest_view(edit_in)

    def _make_pending(self, ask: Callable[[], TrialRecord], count: int = 1) -> None:
        """Ask for some trials on the worker's thread. Those that come are shown even if a later one fails."""

        def ask_for_all() -> None:
            trials: list[TrialRecord] = []
            try:
                for _ in range(count):
                    trials.append(ask())
            finally:
                self.call_later(self._show_proposals, trials, count)

        self._is_proposing = True
        self.worker.submit(ask_for_all)

    def _show_proposals(self, trials: list[TrialRecord], count_asked: int) -> None:
        """Open the form for a single proposal, or show several in the table of trials with the first selected."""
        self._is_proposing = False
        if count_asked > 1:
            # The top row would be the last of them.
            self.change_view_state(selected=trials[0].id if trials else None, filter="")
            self.action_show_view("Trials")
        elif trials:
            self._open_result_form(trials[0])

    def _open_result_form(self, trial: TrialRecord) -> None:
        """Open the form for a trial's result, unless a dialog is open already."""
        if self.app.screen is self:
            self.app.push_screen(forms.result_form(self._store, self._shown_state, trial, self.worker.submit))

    # Stopping a trial

    def action_stop_trial(self) -> None:
        """End a running trial, after asking: the selected one, the only one, or else one that the user picks."""
        state, ids = self._shown_state, self._situation.running_ids
        text = "It will not count as failed, so the search may come back to such settings later; a limit (E) bars them."
        settings = {trial_id: words.assignments(state.space, state.trials[trial_id].params) for trial_id in ids}

        def stop(trial_id: int) -> None:
            self._run_control.stop_trial(trial_id)
            self.call_later(self.flash, f"Stopped trial {trial_id}.")

        def stop_picked(index: int | None) -> None:
            if index is not None:
                self.worker.submit(partial(stop, ids[index]))

        def ask(_: View, selected: TrialRecord | None) -> None:
            chosen = [each for each in ids if each == (selected.id if selected else self.view_state.selected)] or ids
            if len(chosen) == 1:
                self._ask_first(f"Stop trial {chosen[0]}?", f"{settings[chosen[0]]}\n\n{text}", partial(stop, *chosen))
            else:
                rows = [(f"Trial {trial_id}", setting) for trial_id, setting in settings.items()]
                self.app.push_screen(Menu("Stop which trial?", text, rows), stop_picked)

        self._with_latest_view(ask)

    # Filtering

    def action_filter(self) -> None:
        """Ask for a condition, and list in Trials only the trials that meet it."""
        from botui.ui.views.trials import matching_trials

        state = self._shown_state

        def apply(text: str) -> None:
            matching_trials(state, text)  # which raises if the condition cannot be read
            self.change_view_state(filter=text.strip(), selected=None)
            self.action_show_view("Trials")

        text = (
            "A condition on parameters, metrics, trial or state, as in\n"
            "rate < 0.01 and solver == 'sgd'\n"
            "or one word: done, failed, stopped, running, pending, ignored."
        )
        field = FormField("Show only", self.view_state.filter, "empty for every trial")
        self.app.push_screen(Dialog("Filter the trials", text, {"Filter": apply, "Cancel": None}, [field]))

    def action_to_present(self) -> None:
        """Return to the present, and clear the filter as well as the cursor and the selection."""
        super().action_to_present()
        self.change_view_state(filter="")

    # Taking trials back

    def action_undo(self) -> None:
        """Take the last trial back, after asking."""
        state = self._shown_state
        if not (trials := undoable_trials(state)):
            self.flash("No trial has been run yet.")
            return
        trial = trials[-1]
        if trial.state == "done" and len(state.outcomes) > 1:
            result = sentences.measured_outcomes(state, trial)
        else:
            result = words.result_or_state(state.measurements(next(iter(state.outcomes))), trial)
        self._ask_first(
            "Undo", f"Take back trial {trial.id} ({result})?", partial(self._run_control.undo_trials, [trial])
        )

    def action_reset(self) -> None:
        """Take every trial back, after asking, and keep a copy of the study's file as it was."""
        if not (self._store.journal.path and undoable_trials(self._shown_state)):
            self.flash("No trial has been run yet.")
            return
        copy = control.backup_path(self._store.journal.path)
        text = f"Take back every trial, and start afresh? The study as it stands is kept as {copy.name}."
        self._ask_first("Reset", text, partial(control.reset, self._store, copy))

    def _ask_first(self, heading: str, text: str, change: Callable[[], object]) -> None:
        """Ask a question whose default is No, and submit the change if the user says Yes."""
        self.app.push_screen(Dialog(heading, text, {"No": None, "Yes": partial(self.worker.submit, change)}))
