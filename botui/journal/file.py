"""A study's events in a file of JSON lines that several processes share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from botui.core.errors import BotuiError
from botui.core.events import Event, Needs
from botui.core.fold import Misfit, fold
from botui.core.state import State
from botui.journal import format
from botui.journal.memory import Journal

TAIL = 200  # the last bytes that were read are kept, to notice when the file is replaced


def folder_of(study: Path) -> Path:
    """Where a study's locks and logs are kept."""
    return study.with_name(study.name + ".d")


class FileJournal(Journal):
    """Reading takes no lock and writes nothing."""

    path: Path

    def __init__(self, path: str | os.PathLike[str]) -> None:
        from filelock import FileLock  # slow to import, and a lesson has no file

        if not isinstance(path, str | os.PathLike) or not Path(path).name or "\0" in os.fspath(path):
            raise BotuiError(f"A study needs a file's name, not {path!r}, which is a directory or no path.")
        super().__init__(os.fspath(path))
        self.path = Path(path).expanduser().resolve()
        self._lock = FileLock(folder_of(self.path) / "write.lock", poll_interval=0.005)
        self._header = b""
        self._rewind()

    def read(self) -> State | None:
        with self._mutex, self.explained("read"):
            if not self.path.exists() and not self.events:
                self._rewind()
                return None
            with self.path.open("rb") as file:
                self._header = file.readline(format.LONGEST_HEADER)
                has_header = format.version_of(self._header, self.name) is not None
                file.seek(self._offset - len(self._tail))
                if file.read(len(self._tail)) != self._tail:
                    self._rewind()
                if has_header:
                    if not self._offset:
                        self._advance(self._header)
                    file.seek(self._offset)
                    self._take_events(file.read())
            return self._state

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._mutex:
            with self.explained("write"):
                folder_of(self.path).mkdir(parents=True, exist_ok=True)
                self._lock.acquire()
            try:
                yield
            finally:
                self._lock.release()

    def append(self, *events: Event) -> None:
        data, as_read = format.encode(events, self.name)
        with self.locked():
            state = fold(self.read(), as_read)  # nothing is written that could not be read back
            if not self._offset:
                data = format.header() + data
            elif not self._tail.endswith(b"\n"):
                data = b"\n" + data
            with self.explained("write"):
                self._upgrade()
                self._write(data)
            self._state = state
            self.events += as_read
            self._advance(data)

    @contextmanager
    def explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BotuiError(f"Cannot {verb} {self.name}: {error.strerror or error}.") from None

    def _upgrade(self) -> None:
        """Raise the header's version before the first newer line is written, so that an older botui keeps out."""
        if self._offset and (header := format.upgraded_header(self._header)) != self._header:
            with self.path.open("r+b", buffering=0) as file:
                file.write(header)
                os.fsync(file.fileno())

    def _write(self, data: bytes) -> None:
        with self.path.open("ab", buffering=0) as file:
            try:
                file.truncate(self._offset)  # a torn last line would swallow the next one
                while data:
                    data = data[file.write(data) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(self._offset)
                raise

    def _rewind(self) -> None:
        self.events, self._state = [], None
        self._offset, self._line, self._tail = 0, 1, b""

    def _advance(self, data: bytes) -> None:
        self._offset += len(data)
        self._line += data.count(b"\n")
        self._tail = (self._tail + data)[-TAIL:]

    def _take_events(self, data: bytes) -> None:
        lines = data.split(b"\n")
        events: dict[int, Event] = {}  # by line number
        for index, line in enumerate(lines):
            if not line.strip():
                continue
            try:
                event = events[self._line + index] = format.decode(line)
            except format.UNREADABLE as error:
                if index < len(lines) - 1:
                    raise self._damaged(self._line + index, error) from None
                data = data.removesuffix(line)  # torn, or still being written
                break
            if isinstance(event, Needs) and (lacking := sorted(set(event.features) - format.FEATURES)):
                place = f"{self.name}, line {self._line + index}"
                raise BotuiError(f"{place}: the feature {lacking[0]!r} needs a newer botui; upgrade it.")
        if not all(isinstance(event, Needs) for event in events.values()):  # alone, it defines no state
            try:
                self._state = fold(self._state, events.values())
            except Misfit as error:
                raise self._damaged(list(events)[error.index], error) from None
        self.events += events.values()
        self._advance(data)

    def _damaged(self, line: int, cause: Exception) -> BotuiError:
        return BotuiError(f"{self.name} is damaged at line {line} ({str(cause).rstrip('.')}); mend that line to go on.")
