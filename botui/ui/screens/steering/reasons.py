"""Why one of the actions that change a study cannot act, as a sentence that says what to do instead."""

import shlex
from dataclasses import dataclass

from botui.core.state import State
from botui.study.running import is_finished
from botui.ui.frames.frame import Session
from botui.ui.frames.sidebar import Activity

RUN_ACTIONS = {"play", "pause", "run_more", "stop_trial", "confirm"}  # these need a command
TRIAL_ACTIONS = {"step", "try_setting", "add", "edit", "undo", "reset"}
CHANGING_ACTIONS = RUN_ACTIONS | TRIAL_ACTIONS | {"edit_study", "widen"}


@dataclass(frozen=True)
class StudySituation:
    """What decides which actions can act: the kind of study, and how its run stands."""

    session: Session
    state: State
    activity: Activity

    @property
    def is_live(self) -> bool:
        """Whether a runner is working on the study, or waits in a pause."""
        return self.activity != "idle"

    @property
    def is_confirming(self) -> bool:
        """Whether the live runner is that of a confirmation."""
        return self.is_live and self.state.is_confirming

    @property
    def is_by_hand(self) -> bool:
        """Whether the study has a file, and neither a command nor a running script to measure its trials."""
        return bool(self.session.store.journal.path) and not (self.state.command or self.is_live)

    @property
    def has_ended(self) -> bool:
        """Whether a run has come to its proper end, and has left no question."""
        return not self.is_live and is_finished(self.state) and not self.state.awaiting_line_choice

    @property
    def running_ids(self) -> list[int]:
        """The ids of the trials that are running."""
        return [trial.id for trial in self.state.pending if trial.runner] if self.is_live else []

    def why_not(self, action: str) -> str:
        """Why the named action cannot act, or an empty string if nothing here stands in its way."""
        state = self.state
        if action == "filter" and not state.trials:
            return "There are no trials to filter yet."
        if action == "copy" and not state.trials:
            return "There is no answer to copy yet."
        if action not in CHANGING_ACTIONS:
            return ""
        if self.session.batch:
            return self._why_not_in_table(action)
        if not self.session.store.journal.path:
            return "This study has no file of its own, so it is only shown."
        if self.is_confirming and action not in ("step", "play", "pause", "stop_trial"):
            return "A confirmation is under way, and a change now would spoil its comparison."
        if action in ("edit", "undo", "reset") and not state.trials:
            return "There are no trials yet; space starts the first."
        if action in ("confirm", "widen") and not state.done:
            return "There are no results yet."
        if state.command:
            return self._why_not_in_run(action)
        return self._why_not_by_hand(action) if self.is_by_hand else _why_not_in_script(action)

    def _why_not_in_table(self, action: str) -> str:
        """The reason for a table, which the screen never changes."""
        suggest = f"botui suggest {shlex.quote(self.session.name)}"
        if action in ("edit_study", "widen"):
            return f"A table's ranges, limits and goals are changed by options, as in {suggest} -p NAME=0..1"
        if action in ("edit", "add", "undo", "reset"):
            return "A table is changed in its own file; save it there, and open it again."
        return f"You run a table's experiments yourself. To save them: {suggest} -o next.csv"

    def _why_not_in_run(self, action: str) -> str:
        """The reason for a study that runs a command."""
        match action:
            case "play" if self.activity == "running":
                return "The run is going already."
            case "play" if self.has_ended:
                return "The run has ended; p gives it more trials."
            case "pause" if self.activity != "running":
                return "The run is paused already." if self.is_live else "Nothing is running."
            case "run_more" if not self.has_ended:
                return "The run has not ended; E changes its budget."
            case "stop_trial" if not self.running_ids:
                return "No trial is running."
            case "confirm" if self.activity == "running" or self.running_ids:
                return "Confirming needs the run to itself; p pauses it once the running trials have ended."
        return ""

    def _why_not_by_hand(self, action: str) -> str:
        """The reason for a study whose results are typed in. One with a budget has been run by a script."""
        if action not in RUN_ACTIONS:
            return ""
        if action in ("pause", "stop_trial"):
            return "Nothing is running; e marks a trial as failed or ignored."
        if self.state.budget and action == "confirm":
            return "A Python script ran this study, so call study.confirm(objective, 20) there."
        if self.state.budget:
            return "A Python script ran this study, so run that again with more trials."
        if action == "confirm":
            return "There is no command to run; to repeat a trial yourself, select it in Trials and press Enter."
        return "Results are entered by hand here; space proposes the next trial."


def _why_not_in_script(action: str) -> str:
    """The reason for a study that a Python script is running. It follows the queue and the definition, but no more."""
    if action in ("try_setting", "add", "edit", "edit_study", "widen"):
        return ""
    if action == "stop_trial":
        return "A Python script runs this study, and a function cannot be ended from outside."
    if action in ("undo", "reset"):
        return "A Python script is running this study, and would fill the gap at once; stop that first."
    return "A Python script is running this study, and only it decides when trials start."
