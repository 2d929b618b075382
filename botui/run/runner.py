"""The runner: it takes a study's command and budget from its file, and runs trials until the budget is spent."""

import logging
import math
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import TypeAlias

from msgspec.structs import replace

from botui.core.errors import BotuiError, Exhausted
from botui.core.events import Budget, Stopped, Told
from botui.core.state import State
from botui.core.trial import Trial
from botui.run import cluster, files, logs, questions, remarks
from botui.run.launch import Launch
from botui.run.output import Reader
from botui.run.process import GRACE, SHUTDOWN, TICK, Job, abandoned, execute
from botui.study import Study, units
from botui.study.loop import drive
from botui.study.relay import Relay
from botui.study.runs import NO_BUDGET, Busy, Plan, Run

Start: TypeAlias = Callable[[Job], "Future[Told]"]


class Interrupted(Exception):
    """By the signal of this number, or with 0, by `botui stop`."""

    def __init__(self, number: int) -> None:
        self.number = number


def run(study: Study, report: Callable[[Trial], object] = lambda trial: None, plan: Plan | None = None) -> None:
    """Call this in the main thread. An early end is noted in the study, for any screen that watches, and raised."""
    try:
        with ExitStack() as stack:
            _Runner(study).run(stack, report, plan)
    except Busy:
        raise
    except BotuiError as error:
        with suppress(BotuiError):  # the disk may be full
            Run(study).halt(Stopped(str(error), finished=isinstance(error, Exhausted)))
        raise


class _Runner:
    def __init__(self, study: Study) -> None:
        self.study, self.state = study, study.state
        assert self.state.command and study.journal.path
        self.command, self.path = self.state.command, study.journal.path
        self.lookout = files.Lookout(self.state, study.journal.events)
        self.relay = Relay(study, self.command.stop_early)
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

    def run(self, stack: ExitStack, report: Callable[[Trial], object], plan: Plan | None) -> None:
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
            endings = drive(self.study, submit, self.relay, self.command.jobs, self._budget, alone=True, plan=plan)
            for trial, error in stack.enter_context(closing(endings)):
                self._review(trial, error)
                report(self.study.state.trials.get(trial.id, trial))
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
            Run(self.study).run_again(cut_short)
            if cut_short:
                raise Interrupted(self.signal)

    def _budget(self, state: State) -> Budget:
        self.state = state
        if self.signal or state.stopped:
            raise Interrupted(self.signal)
        self.cancel_unwanted()
        return NO_BUDGET if self.objection else state.budget or NO_BUDGET  # running trials may finish

    def _submit(self, start: Start, trial: Trial) -> "Future[Told]":
        self._note_outputs()
        self.lookout.check()
        self.in_flight = True
        command, state = self.command, self.study.state
        self.state = state
        follower = self.relay.follower(trial, None if command.dask else self.relay.post)
        launch = Launch.of(command, state.space, trial, self.path)
        log = logs.path_of(self.path, trial.id)
        return start(Job(follower, launch, command.folder, Reader.of(state, command), command.timeout, log))

    def _review(self, trial: Trial, error: BaseException | None) -> None:
        """Call this as each trial ends."""
        self._note_outputs()
        state = self.study.state
        # A short trial without a handler dies of the signal, which its exit status shows. Of a long one, a part may.
        if (trial.id in self.with_handlers or (trial.duration or 0) > GRACE) and trial.state != "stopped":
            self.recent[trial.id] = time.monotonic()
        self.lookout.learn_from(trial)
        self.in_flight = any(each.runner == trial.runner for each in state.pending)
        if isinstance(error, cluster.WorkersDied) and trial.id in state.trials:
            self.study.ignore(trial)
        if trial.transcript:
            self.study.ignore(trial)
            if question := questions.open_question(state):
                self.objection = question.message
            else:  # another trial has shown the form meanwhile
                questions.catch_up(self.study, self.command)
        elif trial.state == "done" and (clash := units.clash(state, trial) or questions.change_of_form(state, trial)):
            self.study.ignore(trial)
            self.objection = self.objection or clash

    def _remark_on(self, trial: Trial) -> None:
        log = logging.getLogger("botui")
        if self.expects_curves and trial.state == "done":
            self.expects_curves = False
            if remark := remarks.lack_of_curves(self.study):
                log.warning(remark)
        if not self.has_remarked and (remark := remarks.last_is_not_best(self.study.state, trial)):
            self.has_remarked = True
            log.warning("%s", remark)

    def _note_outputs(self) -> None:
        if self.in_flight and self.lookout.forget_outputs():
            Run(self.study).measure_with(self.lookout.command)
