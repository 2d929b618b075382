"""The thread behind Home, which keeps the list of the folder's files up to date and reads those that are in view."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from botui.core.errors import BotuiError
from botui.request.listing import FolderListing, ListedFile
from botui.ui.frames.home import Shortcut, lesson_shortcuts

if TYPE_CHECKING:
    from botui.request.summaries import FileSummary, SummaryReader

POLL_INTERVAL = 0.5  # the least seconds between two looks at the folder
PAUSE_PER_CPU_SECOND = 50  # further seconds between looks, for each second of processor time that a listing takes
ANNOUNCE_INTERVAL = 0.1  # the least seconds between announcements of new summaries, so that several share a repaint


class FolderWatcher:
    """Watches the present folder on a thread of its own, and calls `announce` there after any change.

    The screen may read the attributes without a lock. The thread is a daemon, so quitting never waits for a file.
    """

    def __init__(self, announce: Callable[[], object]) -> None:
        self.files: list[ListedFile] = []  # newest first
        self.problem = ""  # why the folder cannot be listed
        self.lessons: list[Shortcut] = []
        self.summaries: dict[str, FileSummary] = {}  # by name, for the files that have been in view
        self.has_listed = threading.Event()
        self._announce = announce
        self._listing = FolderListing()
        self._in_view: Sequence[ListedFile] = ()
        self._may_import = threading.Event()
        self._woken = threading.Event()
        self._is_closed = False
        threading.Thread(target=self._watch, daemon=True).start()

    def begin_reading(self) -> None:
        """Let the thread import the engine, which is slow, and then summarise files. Until now it only lists them."""
        self._may_import.set()

    def look_at(self, files: Sequence[ListedFile]) -> None:
        """Say which files are in view. Only their summaries are read and kept up to date."""
        if files != self._in_view:
            self._in_view = files
            self._woken.set()

    def close(self) -> None:
        """Let the thread end."""
        self._is_closed = True
        self._may_import.set()
        self._woken.set()

    def _watch(self) -> None:
        """The thread's work: list the folder, wait for `begin_reading`, and then poll until `close`."""
        next_listing = self._list()
        self._may_import.wait()
        if self._is_closed:
            return
        self.lessons = lesson_shortcuts()
        self._announce()
        from botui.request.summaries import SummaryReader

        reader = SummaryReader()
        while not self._is_closed:
            self._woken.clear()
            self._read_those_in_view(reader)
            self._woken.wait(next_listing - time.monotonic())
            if time.monotonic() >= next_listing:
                next_listing = self._list()

    def _list(self) -> float:
        """List the folder, and return the time at which to do so again. A large one is listed less often."""
        began = time.thread_time()
        try:
            files, problem = self._in_steady_order(self._listing.files()), ""
        except BotuiError as error:
            files, problem = [], str(error)
        if (files, problem) != (self.files, self.problem) or not self.has_listed.is_set():
            self.files, self.problem = files, problem
            self.has_listed.set()
            self._announce()
        return time.monotonic() + POLL_INTERVAL + PAUSE_PER_CPU_SECOND * (time.thread_time() - began)

    def _in_steady_order(self, files: list[ListedFile]) -> list[ListedFile]:
        """The files with the running ones put together by name, since by their times they would keep trading places."""
        names = {name for name, summary in self.summaries.items() if summary.is_live}
        running = [file for file in files if file.name in names]
        if len(running) < 2:
            return files
        place = files.index(running[0])
        return [*files[:place], *sorted(running), *(file for file in files[place:] if file.name not in names)]

    def _read_those_in_view(self, reader: SummaryReader) -> None:
        """Bring the summaries of the files in view up to date, the smallest first, until the view moves."""
        files = self._in_view
        reader.release_all_but(files)
        has_news, last_news = False, time.monotonic()
        for file in sorted(files, key=lambda file: file.stamps[-1].size):
            summary = reader.summary(file)
            has_news |= summary != self.summaries.get(file.name)
            self.summaries[file.name] = summary
            if self._woken.is_set():
                break
            if has_news and time.monotonic() - last_news > ANNOUNCE_INTERVAL:
                self._announce()
                has_news, last_news = False, time.monotonic()
        if has_news:
            self._announce()
