"""What a run tells its user about the curves that the command prints.

The runner: it takes a study's command and budget from its file, and runs trials until the budget is spent.
"""

import logging
import math
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from botui.core import words
from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Budget, Reported, Stopped, Told
from botui.core.state import State
from botui.core.trials import TrialRecord
from botui.run import cluster, files, logs
from botui.run.command import Launch
from botui.run.metrics import questions
from botui.run.metrics.output import Reader
from botui.run.process import GRACE, SHUTDOWN, TICK, Job, abandoned, execute
from botui.study import Store, unit_clash
from botui.study.running import NO_BUDGET, Busy, CurveRelay, RunControl, TrialSource, has_run_successfully, run_trials

PLAINLY = 0.03  # the share of the best value, and of the curve's range, by which the last value is plainly worse


def last_is_not_best(state: State, trial: TrialRecord) -> str | None:
    """A remark if a trial's result is the end of a curve that was plainly better before, and nobody asked for that."""
    if not (state.command and not state.command.result and trial.state == "done" and state.has_curve(trial)):
        return None
    outcome = state.outcomes[state.definition.objectives[0].metric]
    form, curve = trial.forms.get(outcome.metric), np.array(trial.curve)
    if curve[-1] != trial.metrics.get(outcome.metric) or (form and form.result != form.curve):
        return None
    curve = curve[np.isfinite(curve)]
    losses = outcome.losses(curve)
    best = curve[losses.argmin()]
    if losses[-1] - losses.min() <= PLAINLY * max(abs(best), np.ptp(curve)):
        return None
    return (
        f"Trial {trial.id} ended at {outcome.metric} {words.number(curve[-1])}, which is its result, but its best was "
        f"{words.number(best)}. To take that, run this again with --result best; for folds, with --result mean."
    )


def lack_of_curves(store: Store) -> str | None:
    """Why a run that is to stop trials early stops none."""
    state = store.state
    if not (state.command and state.command.stop_early and has_run_successfully(state)):
        return None
    metric = state.definition.objectives[0].metric
    curves = [trial for trial in state.trials.values() if trial.runner and state.has_curve(trial)]
    if not curves:
        return f"The command printed {metric} only once, so no trial can be stopped early; print it after each epoch."
    news = (event for event in reversed(store.journal.events) if isinstance(event, Reported | Told) and event.steps)
    first_heard = {event.id: event.steps[-1] for event in news}
    if all(trial.state != "stopped" and _came_at_once(trial, first_heard[trial.id]) for trial in curves):
        return (
            f"The command's steps of {metric} came all at once, so no trial can be stopped early; "
            "if a program holds its output back, as grep does, put stdbuf -oL before it."
        )
    return None


def _came_at_once(trial: TrialRecord, first_heard: int) -> bool:
    """Whether the first news of a trial, which went up to the step `first_heard`, had its whole curve."""
    if first_heard <= 2:  # the first news always waits for a second step
        return False
    earlier_steps = trial.steps[:-1]  # the last may be a summary that comes by another way
    return not earlier_steps or first_heard >= earlier_steps[-1]


Start: TypeAlias = Callable[[Job], "Future[Told]"]


class RunInterrupted(Exception):
    """By the signal of this number, or with 0, by `botui stop`."""

    def __init__(self, number: int) -> None:
        self.number = number


def run(
    store: Store, report: Callable[[TrialRecord], object] = lambda trial: None, plan: TrialSource | None = None
) -> None:
    """Call this in the main thread. An early end is noted in the study, for any screen that watches, and raised."""
    try:
        with ExitStack() as stack:
            _Runner(store).run(stack, report, plan)
    except Busy:
        raise
    except BotuiError as error:
        with suppress(BotuiError):  # the disk may be full
            RunControl(store).halt(Stopped(str(error), finished=isinstance(error, Exhausted)))
        raise


class _Runner:
    def __init__(self, store: Store) -> None:
        self.store, self.state = store, store.state
        assert self.state.command and store.journal.path
        self.command, self.path = self.state.command, store.journal.path
        self.lookout = files.Lookout(self.state, store.journal.events)
        self.relay = CurveRelay(store, self.command.stop_early)
        self.signal = 0
        self.signalled_at = math.inf
        self.with_handlers: set[int] = set()  # the trials whose commands handle SIGTERM
        self.recent: dict[int, float] = {}  # when each trial ended that a shutdown could have cut short unnoticed
        self.cancel_unwanted: Callable[[], object] = lambda: None
        self.leaving = False
        self.in_flight = False
        self.expects_curves = self.command.stop_early
        self.has_remarked = False  # that a curve's last value is not its best
        self.objection: str | None = None  # why no further trial is to start

    def run(self, stack: ExitStack, report: Callable[[TrialRecord], object], plan: TrialSource | None) -> None:
        if question := questions.open_question(self.state):
            raise BotuiError(question.message)
        for number in SHUTDOWN:
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # as under nohup
                stack.callback(signal.signal, number, signal.signal(number, self._on_signal))
        stack.callback(self._undo_shutdown)
        with ExitStack() as trials:
            trials.callback(self._note_outputs)
            start = trials.enter_context(self._on_cluster(self.command.dask) if self.command.dask else self._here())
            submit = partial(self._submit, start)
            endings = run_trials(self.store, submit, self.relay, self.command.jobs, self._budget, alone=True, plan=plan)
            for trial, error in stack.enter_context(closing(endings)):
                self._review(trial, error)
                report(self.store.state.trials.get(trial.id, trial))
                self._remark_on(trial)
        if self.objection:
            raise BotuiError(self.objection)

    @contextmanager
    def _here(self) -> Iterator[Start]:
        def work(job: Job) -> Told:
            is_abandoned = False

            def unwanted() -> bool:
                nonlocal is_abandoned
                is_abandoned |= not self._wants(job.id)  # for good, even if the trial is taken back in as it dies
                return is_abandoned or bool(self.signal) or self.leaving

            told = execute(job, unwanted, partial(self.with_handlers.add, job.id))
            return replace(abandoned(job.id), duration=told.duration, output=told.output) if is_abandoned else told

        with ThreadPoolExecutor(self.command.jobs) as threads:
            try:
                yield lambda job: threads.submit(work, job)
            finally:
                self.leaving = True

    @contextmanager
    def _on_cluster(self, address: str) -> Iterator[Start]:
        with cluster.connect(address) as (workers, _):
            workers.forward_news(self.relay.post)
            self.cancel_unwanted = partial(workers.keep_only, self._wants)
            yield workers.submit

    def _on_signal(self, number: int, _: object) -> None:
        """Only a flag, so that no append is ever cut short."""
        self.signal = number
        self.signalled_at = min(self.signalled_at, time.monotonic())

    def _wants(self, trial_id: int) -> bool:
        state = self.state
        return state.awaits(trial_id) and not state.trials[trial_id].ignored

    def _undo_shutdown(self) -> None:
        """Have the trials run again that ended just before the runner got SIGTERM.

        At a shutdown a trial may get its signal first, save its work and exit as if it had finished. So the runner
        also waits a moment after its last trial, in case that its own signal is on its way.
        """
        while not self.signal and time.monotonic() < max(self.recent.values(), default=-math.inf) + GRACE:
            time.sleep(TICK)
        if self.signal == signal.SIGTERM:
            cut_short = [each for each, ended in self.recent.items() if ended > self.signalled_at - GRACE]
            RunControl(self.store).run_again(cut_short)
            if cut_short:
                raise RunInterrupted(self.signal)

    def _budget(self, state: State) -> Budget:
        self.state = state
        if self.signal or state.stopped:
            raise RunInterrupted(self.signal)
        self.cancel_unwanted()
        return NO_BUDGET if self.objection else state.budget or NO_BUDGET  # running trials may finish

    def _submit(self, start: Start, trial: TrialRecord) -> "Future[Told]":
        self._note_outputs()
        self.lookout.check()
        self.in_flight = True
        command, state = self.command, self.store.state
        self.state = state
        reporter = self.relay.reporter(trial, None if command.dask else self.relay.post)
        launch = Launch.of(command, state.space, trial, self.path)
        log = logs.path_of(self.path, trial.id)
        return start(Job(reporter, launch, command.folder, Reader.of(state, command), command.timeout, log))

    def _review(self, trial: TrialRecord, error: BaseException | None) -> None:
        """Call this as each trial ends."""
        self._note_outputs()
        state = self.store.state
        # A short trial without a handler dies of the signal, which its exit status shows. Of a long one, a part may.
        if (trial.id in self.with_handlers or (trial.duration or 0) > GRACE) and trial.state != "stopped":
            self.recent[trial.id] = time.monotonic()
        self.lookout.learn_from(trial)
        self.in_flight = any(each.runner == trial.runner for each in state.pending)
        if isinstance(error, cluster.WorkersDied) and trial.id in state.trials:
            self.store.ignore(trial.id)
        if trial.transcript:
            self.store.ignore(trial.id)
            if question := questions.open_question(state):
                self.objection = question.message
            else:  # another trial has shown the form meanwhile
                questions.catch_up(self.store, self.command)
        elif trial.state == "done" and (clash := unit_clash(state, trial) or questions.change_of_form(state, trial)):
            self.store.ignore(trial.id)
            self.objection = self.objection or clash

    def _remark_on(self, trial: TrialRecord) -> None:
        log = logging.getLogger("botui")
        if self.expects_curves and trial.state == "done":
            self.expects_curves = False
            if remark := lack_of_curves(self.store):
                log.warning(remark)
        if not self.has_remarked and (remark := last_is_not_best(self.store.state, trial)):
            self.has_remarked = True
            log.warning("%s", remark)

    def _note_outputs(self) -> None:
        if self.in_flight and self.lookout.forget_outputs():
            RunControl(self.store).measure_with(self.lookout.command)
