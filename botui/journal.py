"""A study's events, in memory or in a file of JSON lines that several processes share."""

import codecs
import os
import re
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from botui.core.errors import BotuiError
from botui.core.events import Event
from botui.core.state import Misfit, State, fold

VERSION = 1
LONGEST_HEADER = 1_000


class Header(msgspec.Struct):
    format: str
    version: int


HEADER = msgspec.json.encode(Header("botui", VERSION)) + b"\n"
_decode = msgspec.json.Decoder(Event).decode


def folder_of(study: Path) -> Path:
    """Where a study's locks and logs are kept."""
    return study.with_name(study.name + ".d")


def is_study(path: str) -> bool:
    with suppress(OSError), Path(path).open("rb") as file:
        return bool(re.match(rb'.{0,5}"format": ?"botui"', file.read(40)))
    return False


class Journal:
    """Events in memory, and the state that they fold to."""

    path: Path | None = None

    def __init__(self) -> None:
        self.events: list[Event] = []
        self._state: State | None = None
        self._mutex = threading.RLock()
        self._runners: list[str] = []

    def read(self) -> State | None:
        """The present state, or None before the first event."""
        return self._state

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out, so that what was read still holds at the append. It may be nested."""
        with self._mutex:
            yield

    def append(self, *events: Event) -> None:
        with self._mutex:
            self._state = fold(self._state, events)
            self.events += events

    @contextmanager
    def running(self) -> Iterator[str]:
        """Be a live runner while the block lasts, under the name that this yields: pid-token@host."""
        name = f"{os.getpid()}-{secrets.token_hex(4)}@{socket.gethostname()}"
        self._runners.append(name)
        try:
            yield name
        finally:
            self._runners.remove(name)

    def runners(self) -> list[str]:
        return list(self._runners)


class FileJournal(Journal):
    """Reading takes no lock and writes nothing. Locks and logs live in a folder beside the file."""

    path: Path

    def __init__(self, path: str | os.PathLike[str]) -> None:
        from filelock import FileLock  # slow to import, and a lesson has no file

        super().__init__()
        self.name = os.fspath(path)
        self.path = Path(path).expanduser().resolve()
        self.folder = folder_of(self.path)
        self._new_lock = FileLock
        self._lock = FileLock(self.folder / "write.lock", poll_interval=0.005)
        self._rewind()

    def read(self) -> State | None:
        with self._mutex, self._explained("read"):
            if not self.path.exists() and not self.events:
                return None
            with self.path.open("rb") as file:
                file.seek(self._offset - len(self._last))
                if file.read(len(self._last)) != self._last:  # the file was replaced or cut
                    self._rewind()
                    file.seek(0)
                if self._offset or self._take_header(file.readline(LONGEST_HEADER)):
                    self._take_events(file.read())
            return self._state

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._mutex:
            with self._explained("write"):
                self.folder.mkdir(parents=True, exist_ok=True)
                self._lock.acquire()
            try:
                yield
            finally:
                self._lock.release()

    def append(self, *events: Event) -> None:
        with self.locked():
            fold(self.read(), events)  # nothing is written that could not be read back
            lead = HEADER if not self._offset else b"" if self._last.endswith(b"\n") else b"\n"
            with self._explained("write"), self.path.open("ab", buffering=0) as file:
                data = lead + msgspec.json.Encoder().encode_lines(events)
                try:
                    file.truncate(self._offset)  # a torn last line would swallow the next one
                    while data:
                        data = data[file.write(data) :]
                    os.fsync(file.fileno())
                except OSError:
                    file.truncate(self._offset)
                    raise
            self.read()

    @contextmanager
    def running(self) -> Iterator[str]:
        with super().running() as name:
            lock = self._new_lock(self.folder / f"{name}.runner", thread_local=False)
            with self.locked(), self._explained("write"):
                for path in self.folder.glob("*.runner"):
                    if not self._held(path):
                        path.unlink(missing_ok=True)
                lock.acquire()
            try:
                yield name
            finally:
                with self.locked():
                    lock.release()
                    Path(lock.lock_file).unlink(missing_ok=True)

    def runners(self) -> list[str]:
        """The live runners. The system frees a dead one's lock, so this holds after `kill -9` or a reboot."""
        if not any(self.folder.glob("*.runner")) or not os.access(self.folder, os.W_OK):
            return []
        with self.locked():  # or two askers would take each other's probe for a runner
            return [path.stem for path in self.folder.glob("*.runner") if self._held(path)]

    def _held(self, path: Path) -> bool:
        if path.stem in self._runners:
            return True
        try:
            with self._new_lock(path, blocking=False):
                return False
        except (TimeoutError, PermissionError):
            return True

    def _rewind(self) -> None:
        self.events, self._state = [], None
        self._offset, self._line, self._last = 0, 1, b""

    def _advance(self, data: bytes) -> None:
        self._offset += len(data)
        self._line += data.count(b"\n")
        self._last = (self._last + data)[-200:]

    def _take_header(self, line: bytes) -> bool:
        if line != HEADER and HEADER.startswith(line):  # empty, or torn while it was made
            return False
        try:
            header = msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8), type=Header)
        except (msgspec.DecodeError, UnicodeError):
            header = None
        if header is None or header.format != "botui":
            raise BotuiError(f"{self.name} is not a botui study: line 1 is not a study's header.")
        if header.version > VERSION:
            raise BotuiError(f"{self.name}, line 1: format version {header.version} needs a newer botui; upgrade it.")
        self._advance(line)
        return True

    def _take_events(self, data: bytes) -> None:
        lines = data.split(b"\n")
        events: dict[int, Event] = {}
        for index, line in enumerate(lines):
            try:
                if line.strip():
                    events[self._line + index] = _decode(line)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                if index < len(lines) - 1:
                    raise self._damaged(self._line + index, error) from None
                data = data.removesuffix(line)  # torn, or still being written
        if events:
            try:
                self._state = fold(self._state, events.values())
            except Misfit as error:
                raise self._damaged(list(events)[error.index], error) from None
            self.events += events.values()
        self._advance(data)

    def _damaged(self, line: int, cause: Exception) -> BotuiError:
        return BotuiError(f"{self.name} is damaged at line {line} ({str(cause).rstrip('.')}); mend that line to go on.")

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BotuiError(f"Cannot {verb} {self.name}: {error.strerror or error}.") from None
