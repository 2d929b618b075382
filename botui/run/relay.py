"""Carries curves from running trials to the study, so that no trial waits for the study's lock or its disk."""

from queue import SimpleQueue
from typing import TYPE_CHECKING

from botui.core.events import Reported, Told
from botui.study import Study, health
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


def lack_of_curves(study: Study) -> str | None:
    """Why a run that is to stop trials early stops none."""
    state = study.state
    if not (state.command and state.command.stop_early and health.proven(state)):
        return None
    metric = state.definition.objectives[0].metric
    curves = [trial for trial in state.trials.values() if trial.runner and state.has_curve(trial)]
    if not curves:
        return f"The command printed {metric} only once, so no trial can be stopped early; print it after each epoch."
    news = (event for event in reversed(study.journal.events) if isinstance(event, Reported | Told) and event.steps)
    first_heard = {event.id: event.steps[-1] for event in news}
    # The first news waits for a second step, and the last step may be a summary that comes by another way.
    if all(trial.state != "stopped" and first_heard[trial.id] >= max([3, *trial.steps[-2:-1]]) for trial in curves):
        return (
            f"The command's steps of {metric} came all at once, so no trial can be stopped early; "
            "if a program holds its output back, as grep does, put stdbuf -oL before it."
        )
    return None
