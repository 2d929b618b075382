"""The threads behind the screen: one changes the study, in the order asked, and one for each view builds its frames.

A thread cannot be interrupted. So a slow view that the user has left runs to its end on its own thread, and its frame
is dropped. Threads that only compute are daemons, so that quitting never waits for a model.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from botui.ui.frames.frame import Frame, FrameBuilder, Session
from botui.ui.views.shared.scene import ViewState

POLL_INTERVAL = 0.25  # seconds between looks at a study that another process may be writing


class Worker:
    """Does all of a screen's slow work, off the UI thread.

    The screen submits changes to the study and sets the view state. The worker calls `deliver` with each new frame,
    and `fail` with any exception, from its own threads.
    """

    def __init__(
        self,
        session: Session,
        view_state: ViewState,
        deliver: Callable[[Frame], object],
        fail: Callable[[Exception], object],
    ) -> None:
        self.session = session
        self.view_state = view_state
        self.revision = 0  # rises with every change to the session or the view state
        self._deliver = deliver
        self._fail = fail
        self._changes = ThreadPoolExecutor(1)
        self._submitted: dict[Future[None], bool] = {}  # each change that may be unfinished, and whether it is a step
        self._woken = threading.Condition()
        self._is_closed = False
        self._builder = FrameBuilder()
        self._views_with_threads: set[str] = set()

    def start_view_thread(self) -> None:
        """Start the thread that builds the present view's frames, unless that view has one already."""
        view = self.view_state.view
        if view not in self._views_with_threads:
            self._views_with_threads.add(view)
            threading.Thread(target=self._build_frames, args=[view], daemon=True).start()

    def set_view_state(self, view_state: ViewState) -> None:
        """Build frames with this view state from now on."""
        if view_state != self.view_state:
            self.view_state = view_state
            self.wake()
            self.start_view_thread()

    def submit(self, change: Callable[[], object], is_step: bool = False) -> None:
        """Queue a change to the study or the session. A lesson's step can be cancelled until it begins."""
        self._submitted = {future: step for future, step in self._submitted.items() if not future.done()}
        self._submitted[self._changes.submit(self._apply, change)] = is_step

    @property
    def is_busy(self) -> bool:
        """Whether some submitted change has yet to finish."""
        return any(not future.done() for future in self._submitted)

    def cancel_steps(self) -> None:
        """Cancel the queued steps of a lesson that have not begun."""
        for future, is_step in self._submitted.items():
            if is_step:
                future.cancel()

    def propose_batch(self) -> None:
        """Start a thread that proposes a table's next experiments, and then puts them in the session."""

        def propose() -> None:
            if batch := self.session.batch:
                self.session = replace(self.session, batch=batch.proposed)

        threading.Thread(target=self._apply, args=[propose], daemon=True).start()

    def wake(self) -> None:
        """Have a new frame built, because the study, the session or the view state has changed."""
        with self._woken:
            self.revision += 1
            self._woken.notify_all()

    def close(self) -> None:
        """Stop building frames, and wait for the queued changes other than steps, since one may be a typed result."""
        self._is_closed = True
        self.cancel_steps()
        self.wake()
        self._changes.shutdown()

    def _apply(self, change: Callable[[], object]) -> None:
        """Make a change, report any exception that it raises, and have a new frame built."""
        try:
            change()
        except Exception as error:
            self._fail(error)
        self.wake()

    def _build_frames(self, view: str) -> None:
        """The loop of one view's thread, which builds a frame whenever that view is on show and out of date."""
        frame = None
        revision = -1
        pause = 0.0
        last_error = ""
        while not self._is_closed:
            with self._woken:
                if revision == self.revision:
                    should_poll = self.session.store.journal.path and self.view_state.view == view
                    self._woken.wait(pause if should_poll else None)
                revision, view_state = self.revision, self.view_state
            if view_state.view != view or self._is_closed:
                frame = None  # otherwise each view would keep a model of its own alive
                continue
            began = time.monotonic()
            try:
                if not frame or _is_out_of_date(frame, revision):
                    frame = self._builder.build(revision, self.session, view_state)
                    self._deliver_if_on_show(frame)
                    if awaited := frame.view.awaited:
                        awaited.add_done_callback(lambda _: self.wake())
            except Exception as error:
                if str(error) != last_error:  # a damaged file fails in the same way at every poll
                    self._fail(error)
                last_error = str(error)
            pause = POLL_INTERVAL + 2 * (time.monotonic() - began)  # leave most of the machine to the trials

    def _deliver_if_on_show(self, frame: Frame) -> None:
        """Deliver a frame, unless the user has gone to another view while it was being built."""
        with self._woken:  # so that no frame of the next view can come between the check and the delivery
            if frame.view_state.view == self.view_state.view:
                self._deliver(frame)


def _is_out_of_date(frame: Frame, revision: int) -> bool:
    """Whether a frame must be built again. While a runner is live it always must: clocks and output need no event."""
    store = frame.session.store
    return (
        frame.revision != revision
        or frame.activity != "idle"
        or store.state is not frame.state
        or bool(store.runners.live())
    )
