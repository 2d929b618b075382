"""The one loop: keep some trials going on an Executor until the budget is spent."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack
from queue import Empty, SimpleQueue
from typing import TypeAlias

from msgspec.structs import replace

from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Budget, Told
from botui.core.state import State
from botui.core.trial import Trial
from botui.study import health
from botui.study.relay import Relay
from botui.study.runs import Plan, Run
from botui.study.study import Study

POLL = 0.1  # seconds between looks at a budget that another process may change
SO_FAR = "_botui_so_far"  # the attribute by which an error brings its trial's steps and duration, from any process

Ending: TypeAlias = tuple[Trial, BaseException | None]


class Mishap(Exception):
    """An accident that spoilt a trial, and may be no fault of its setting. The trial fails after so many `tries`."""

    tries = 2


class Preempted(Mishap):
    """A signal from outside ended the trial, as when a scheduler takes its machine back."""

    tries = 4


def drive(
    study: Study,
    submit: Callable[[Trial], "Future[Told]"],
    relay: Relay,
    jobs: int,
    budget: Callable[[State], Budget],
    alone: bool = False,
    plan: Plan | None = None,
) -> Generator[Ending, None, None]:
    """Run trials, and yield each as it ends, with the exception that ended it, if any.

    Those still running when the loop is left stay pending, for the next runner. `budget` is asked several times a
    second, and may raise to end the loop. Raises `Exhausted` once all that could be tried has ended, `GaveUp` when
    the failures are not the settings' fault, and with `alone`, `Busy` if another runner is live.
    """
    run = Run(study)
    running: dict[Future[Told], Trial] = {}
    ended: SimpleQueue[Future[Told]] = SimpleQueue()
    mishaps = Counter[int]()  # by trial

    def start(trial: Trial) -> None:
        future = submit(trial)
        running[future] = trial
        future.add_done_callback(ended.put)

    with ExitStack() as alive:
        with study.journal.locked():
            if alone:
                run.check_idle()
            runner = alive.enter_context(study.runners.joined())
        alive.callback(lambda: [future.cancel() for future in running])
        while True:
            with study.journal.locked():
                trial, now = None, budget(study.state)
                relay.deliver()
                try:
                    if len(running) < jobs and ended.empty():
                        trial = run.claim(runner, now, plan)
                except Exhausted:
                    if not running:
                        raise
                if not trial and not running and study.state.ended >= now.total:
                    alive.close()  # under the lock: whoever raises the budget next sees that no runner is left
                    return
            if trial:
                start(trial)
            try:
                future = ended.get(timeout=0 if trial else POLL)
            except Empty:
                continue
            trial = running.pop(future)
            with study.journal.locked():
                budget(study.state)  # a signal that ends the loop may have cut this trial short too
                relay.deliver()
                told = _outcome(trial, future)
                error = future.exception()
                is_spoilt = isinstance(error, Mishap) and mishaps[trial.id] + 1 < error.tries
                if not is_spoilt:
                    trial = study.state.trials.get(trial.id, trial)
                    run.record(_without_saved_steps(told, trial))
            if is_spoilt:
                mishaps[trial.id] += 1
                if run.begin_anew(trial.id):
                    start(trial)
                continue
            trial = study.state.trials.get(trial.id, trial)
            yield trial, error
            if (trial.state == "failed" or trial.lacking) and (trouble := health.diagnose(study.state)):
                raise trouble


def _without_saved_steps(told: Told, trial: Trial) -> Told:
    first = bisect_right(told.steps, trial.steps[-1] if trial.steps else 0)
    return replace(told, steps=told.steps[first:], values=told.values[first:])


def _outcome(trial: Trial, future: "Future[Told]") -> Told:
    if future.cancelled():
        raise BotuiError(f"The executor cancelled trial {trial.id}, so it may have been shut down or lost.")
    if not (error := future.exception()):
        return future.result()
    if isinstance(error, BrokenExecutor) or not isinstance(error, Exception):
        raise error  # no fault of the setting, so the trial stays to be run again
    cause = str(error).rstrip(".") if isinstance(error, BotuiError | Mishap) else f"{type(error).__name__}: {error}"
    told: Told = vars(error).pop(SO_FAR, Told(trial.id))
    return replace(told, id=trial.id, failure="error", reason=cause.encode(errors="replace").decode())
