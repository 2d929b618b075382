"""The threads behind the screen: one changes the study, in the order asked, and one for each view builds its frames.

A thread cannot be interrupted. So a slow view that the user has left runs to its end aside, and its frame is dropped.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from botui.ui.frame import Frame, Framer, Session
from botui.ui.views.scene import ViewState

POLL = 0.25  # seconds between looks at a study that another process may be writing


class Worker:
    def __init__(
        self,
        session: Session,
        view_state: ViewState,
        deliver: Callable[[Frame], object],
        fail: Callable[[Exception], object],
    ) -> None:
        self.session, self.view_state = session, view_state
        self.revision = 0  # rises with every change to the session or the view state
        self._deliver, self._fail = deliver, fail
        self._changes = ThreadPoolExecutor(1)
        self._queued: dict[Future[None], bool] = {}
        self._woken = threading.Condition()
        self._closed = False
        self._framer = Framer()
        self._begun: set[str] = set()  # the views that have a thread

    def start(self) -> None:
        """Begin to build the present view, if it is new. In a daemon, so that quitting never waits for a fit."""
        if (view := self.view_state.view) not in self._begun:
            self._begun.add(view)
            threading.Thread(target=self._build_frames, args=[view], daemon=True).start()

    @property
    def busy(self) -> bool:
        return any(not future.done() for future in self._queued)

    def change(self, action: Callable[[], object], step: bool = False) -> None:
        """Queue a change. A `step` may be called off until it begins."""
        self._queued = {future: kind for future, kind in self._queued.items() if not future.done()}
        self._queued[self._changes.submit(self._run, action)] = step

    def make_batch(self) -> None:
        """Work out a table's next experiments. In a daemon, so that quitting never waits for them."""

        def make() -> None:
            if batch := self.session.batch:
                self.session = replace(self.session, batch=batch.made)

        threading.Thread(target=self._run, args=[make], daemon=True).start()

    def call_off_steps(self) -> None:
        for future, step in self._queued.items():
            if step:
                future.cancel()

    def show(self, view_state: ViewState) -> None:
        if view_state != self.view_state:
            self.view_state = view_state
            self.wake()
            self.start()

    def close(self) -> None:
        """Other queued changes than steps still happen: one may be a result that the user typed."""
        self._closed = True
        self.call_off_steps()
        self.wake()
        self._changes.shutdown()

    def wake(self) -> None:
        with self._woken:
            self.revision += 1
            self._woken.notify_all()

    def _run(self, action: Callable[[], object]) -> None:
        try:
            action()
        except Exception as error:
            self._fail(error)
        self.wake()

    def _build_frames(self, view: str) -> None:
        shown = None
        revision = -1
        rest = 0.0
        complaint = ""
        while not self._closed:
            with self._woken:
                if revision == self.revision:
                    polls = self.session.store.journal.path and self.view_state.view == view
                    self._woken.wait(rest if polls else None)
                revision, view_state = self.revision, self.view_state
            if view_state.view != view or self._closed:
                shown = None  # or each view would keep a model of its own alive
                continue
            began = time.monotonic()
            try:
                if not shown or _outdated(shown, revision):
                    self._offer(shown := self._framer.build(revision, self.session, view_state))
            except Exception as error:
                if str(error) != complaint:  # a damaged file is looked at again and again
                    self._fail(error)
                complaint = str(error)
            rest = POLL + 2 * (time.monotonic() - began)  # leave most of the machine to the trials

    def _offer(self, frame: Frame) -> None:
        with self._woken:  # so that no frame of the next view can come between the check and the delivery
            if frame.view_state.view == self.view_state.view:
                self._deliver(frame)


def _outdated(frame: Frame, revision: int) -> bool:
    """While a runner is live, clocks and output move without any event."""
    store = frame.session.store
    return (
        frame.revision != revision
        or frame.activity != "idle"
        or store.state is not frame.state
        or bool(store.runners.live())
    )
