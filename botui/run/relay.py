"""Carries curves from running trials to the study, so that no trial waits for the study's lock or its disk."""

from queue import SimpleQueue
from typing import TYPE_CHECKING

from botui.core.events import Reported
from botui.core.state import State
from botui.study import Study
from botui.study.loop import begin_anew
from botui.study.runs import Run

if TYPE_CHECKING:
    from botui.engine.stopping import Referee


class Relay:
    def __init__(self, study: Study, renews_referees: bool) -> None:
        self._study, self._renews_referees = study, renews_referees
        self._inbox: SimpleQueue[Reported] = SimpleQueue()
        self._referees: dict[int, Referee | None] = {}

    def post(self, news: Reported) -> "Referee | None":
        """A follower's link, for any thread. News without steps means that the trial begins, perhaps anew."""
        self._inbox.put(news)
        return self._referees.get(news.id)

    def deliver(self) -> None:
        """Save what has been posted, and bring the referees of those trials up to date."""
        study, heard = self._study, set(self._referees)
        for news in (self._inbox.get() for _ in range(self._inbox.qsize())):
            heard.add(news.id)
            if news.steps:
                Run(study).record(news)
            elif study.state.awaits(news.id) and study.state.trials[news.id].steps:
                begin_anew(study, news.id)
        if self._renews_referees:
            state = study.state
            self._referees = {each: study.referee(state.trials[each]) for each in heard if state.awaits(each)}


def lack_of_curves(state: State) -> str | None:
    """Why a run that is to stop trials early stops none."""
    has_finished_one = any(trial.runner for trial in state.done)
    if not (state.command and state.command.stop_early and has_finished_one):
        return None
    if any(map(state.has_curve, state.trials.values())):
        return None
    metric = state.definition.objectives[0].metric
    return f"The command printed {metric} only once, so no trial can be stopped early; print it after each epoch."
