"""The forms that change a study's ranges, goals, limits and budget, and the offer to save that in its sweep too."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from botui.core import words
from botui.core.errors import join_with_and
from botui.core.space.spec import write_parameter
from botui.study.analysis import wider_ranges
from botui.study.running import EXTRA_TRIALS
from botui.ui.screens.dialogs import Dialog, FollowUp, FormField
from botui.ui.screens.steering.trials import TrialsScreen

if TYPE_CHECKING:  # the first chart should not wait for the readers of options and sweeps
    from botui.request.edit import StudyTexts
    from botui.run.prepare.options import RunOptions

SPEC_HINT = "0..1, 1..8:int, 1e-5..1:log or a,b,c"
NO_LIMIT = "no limit"


class EditingScreen(TrialsScreen):
    """A screen on which the user can change a study's definition and budget, even while it runs."""

    def action_edit_study(self) -> None:
        """Open the form that shows the study's definition and budget, and saves what the user changes in them."""
        from botui.request.edit import StudyTexts

        state = self._shown_state
        shown = StudyTexts.of(state)
        groups = [
            [FormField(name, text, SPEC_HINT) for name, text in shown.parameters.items()],
            _list_fields("Goal", shown.goals, "minimize a, maximize b or target c=5"),
            _list_fields("Requirement", shown.require, "on a result, as in memory <= 8"),
            _list_fields("Limit", shown.where, "on the parameters, as in a + b <= 4"),
            [FormField("Trials in all", shown.trials, NO_LIMIT), FormField("Time", shown.time, f"{NO_LIMIT}, or 8h")],
        ]

        def save(*texts: str) -> FollowUp:
            rest = iter(texts)
            specs, goals, require, where, budget = (list(islice(rest, len(group))) for group in groups)
            parameters = dict(zip(shown.parameters, specs, strict=True))
            trials, time = budget or (shown.trials, shown.time)
            return self._save_edit(shown, StudyTexts(parameters, goals, require, where, trials, time))

        fields = [field for group in groups[: None if state.command else -1] for field in group]
        text = "Every result is kept. Empty a goal, a requirement or a limit to lift it."
        if state.command:
            text += " A new time counts from now."
        self._open_form("Edit the study", text, {"Save": save, "Cancel": None}, fields)

    def action_widen(self) -> None:
        """Find the ranges whose ends hold the search back, on the worker's thread, and then offer to widen them."""

        def find() -> None:
            wider = wider_ranges(self._present_scene().answer)
            self.call_later(self._offer_wider_ranges, {name: write_parameter(each) for name, each in wider.items()})

        self.worker.submit(find)

    def _offer_wider_ranges(self, wider: dict[str, str]) -> None:
        """Open a form with these ranges, by name, and a budget with room to search them. Saving it runs on."""
        from botui.request.edit import StudyTexts

        if not wider:
            self.flash(
                "The best is at no end of a range, or only at a natural one such as 0 or 1. E changes any range."
            )
            return
        state = self._shown_state
        shown = StudyTexts.of(state)
        fields = [FormField(name, spec, SPEC_HINT) for name, spec in wider.items()]
        if state.command:
            total = max(int(shown.trials or 0), state.ended_count + EXTRA_TRIALS)
            fields.append(FormField("Trials in all", str(total) if shown.trials or not shown.time else "", NO_LIMIT))

        def save(*texts: str) -> FollowUp:
            parameters = shown.parameters | dict(zip(wider, texts, strict=False))
            typed = replace(shown, parameters=parameters, trials=texts[-1] if state.command else shown.trials)
            return self._save_edit(shown, typed, then=self.action_play if state.command else None)

        ranges = join_with_and([f"{name}={shown.parameters[name]}" for name in wider])
        text = f"The best setting lies at the end of {ranges}. Check that a wider range is safe to try."
        if self.app.screen is self:
            self._open_form(
                "Widen", text, {"Widen and run" if state.command else "Widen": save, "Cancel": None}, fields
            )

    def _save_edit(self, shown: "StudyTexts", typed: "StudyTexts", then: Callable[[], None] | None = None) -> FollowUp:
        """Apply an edit, on the worker's thread. What it returns tells the user of that, and ends by calling `then`."""
        from botui.request.edit import describe_edit, edit_study
        from botui.request.sweep_edit import lacking_in_sweep, sweeps_of

        store = self._store
        edit = edit_study(store, shown, typed)
        if not edit:
            return then or partial(self.flash, "Nothing was changed.")
        state, path = store.state, store.journal.path
        assert path
        sweeps = sweeps_of(path, state.command.folder) if state.command else []
        summary, typed_edit = describe_edit(store, edit), edit
        for sweep in sweeps:
            edit = lacking_in_sweep(sweep, state, edit)
        if edit != typed_edit:
            summary += f"\n\nThe file also differs in other ways, and would get all this: {describe_edit(store, edit)}"
        if state.command and not sweeps:
            go_on = f"botui run {shlex.quote(store.journal.name)}"
            summary += f"\nThe old command line may undo that, so resume with: {go_on}"
        elif state.budget and not state.command:
            summary += "\nChange the script too, since its own definition holds when it next starts."
        return partial(self._report_edit, summary, edit, sweeps, then)

    def _report_edit(
        self, summary: str, edit: "RunOptions", sweeps: Sequence[Path], then: Callable[[], None] | None
    ) -> None:
        """Say what an edit has changed. If some sweeps would undo it, ask whether to save it in them too."""
        from botui.request.sweep_edit import save_in_sweep

        names = join_with_and([path.name for path in sweeps])

        def save() -> FollowUp:
            for path in sweeps:
                save_in_sweep(path, edit)
            return partial(self.flash, f"Saved in {names}.")

        def on_close(_: None) -> None:
            if then:
                then()

        if sweeps:
            text = (
                f"{summary}\n\nRunning {names} again may undo that, unless the file has it too. Its comments are kept."
            )
            dialog = Dialog(f"Save it in {names} too?", text, {"Yes": save, "No": None}, submit=self.worker.submit)
            self.app.push_screen(dialog, on_close)
        else:
            self.app.clear_notifications()
            self.notify(words.printable(summary), markup=False, timeout=15)
            on_close(None)


def _list_fields(noun: str, texts: Sequence[str], hint: str) -> list[FormField]:
    """A field for each text of a list, and an empty one in which to add another."""
    spare = FormField(f"Another {noun.lower()}" if texts else noun, hint=hint)
    return [*(FormField(noun, text, "lifted") for text in texts), spare]
