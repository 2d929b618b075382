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
    from botui.request.standing import FileStanding, StandingReader

POLL_INTERVAL = 0.5  # the least seconds between two looks at the folder
REST_PER_WORK = 50  # further seconds of rest for each second of processor time that listing the folder takes
NEWS_INTERVAL = 0.1  # seconds for which rows that have been read wait for others, so that they are painted together


class FolderWatcher:
    """Watches the present folder on a thread of its own, and calls `announce` there when it has learnt something.

    The screen reads the attributes, which are always whole. The thread is a daemon, so quitting never waits for a file.
    """

    def __init__(self, announce: Callable[[], object]) -> None:
        self.files: list[ListedFile] = []  # newest first
        self.problem = ""  # why the folder cannot be listed
        self.lessons: list[Shortcut] = []
        self.standings: dict[str, FileStanding] = {}  # by name, for the files that have been in view
        self.has_listed = threading.Event()
        self.has_imported = threading.Event()  # whether the engine has been loaded
        self._announce = announce
        self._listing = FolderListing()
        self._in_view: Sequence[ListedFile] = ()
        self._may_import = threading.Event()
        self._woken = threading.Event()
        self._is_closed = False
        threading.Thread(target=self._watch, daemon=True).start()

    def begin_reading(self) -> None:
        """Go on from the files' names to what they hold, which first takes a long import."""
        self._may_import.set()

    def look_at(self, files: Sequence[ListedFile]) -> None:
        """Read these files, and keep their standings up to date, in place of those that were in view before."""
        if files != self._in_view:
            self._in_view = files
            self._woken.set()

    def close(self) -> None:
        """Let the thread end."""
        self._is_closed = True
        self._may_import.set()
        self._woken.set()

    def _watch(self) -> None:
        """The thread's loop."""
        next_listing = self._list()
        self._may_import.wait()
        if self._is_closed:
            return
        self.lessons = lesson_shortcuts()
        self._announce()
        from botui.request.standing import StandingReader

        self.has_imported.set()
        reader = StandingReader()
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
        return time.monotonic() + POLL_INTERVAL + REST_PER_WORK * (time.thread_time() - began)

    def _in_steady_order(self, files: list[ListedFile]) -> list[ListedFile]:
        """The files with the running ones put together by name, since by their times they would keep trading places."""
        names = {name for name, standing in self.standings.items() if standing.is_live}
        running = [file for file in files if file.name in names]
        if len(running) < 2:
            return files
        place = files.index(running[0])
        return [*files[:place], *sorted(running), *(file for file in files[place:] if file.name not in names)]

    def _read_those_in_view(self, reader: StandingReader) -> None:
        """Bring the standings of the files in view up to date, the smallest first, until the view moves."""
        files = self._in_view
        reader.release_all_but(files)
        has_news, last_news = False, time.monotonic()
        for file in sorted(files, key=lambda file: file.stamps[-1].size):
            standing = reader.standing(file)
            has_news |= standing != self.standings.get(file.name)
            self.standings[file.name] = standing
            if self._woken.is_set():
                break
            if has_news and time.monotonic() - last_news > NEWS_INTERVAL:
                self._announce()
                has_news, last_news = False, time.monotonic()
        if has_news:
            self._announce()
