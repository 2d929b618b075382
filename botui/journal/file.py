"""A study's events in a file of JSON lines that several processes share."""

import math
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from botui.core.errors import BotuiError
from botui.core.events import Command, Event, Needs, Reported
from botui.core.state import InvalidEvent, State, fold
from botui.journal import format
from botui.journal.locks import holding
from botui.journal.memory import Journal

HEADER = format.header()
TAIL = 200  # the last bytes that were read are kept, to notice when the file is replaced
OTHERS = 0o077  # the permissions of all but the owner. A command may hold a secret, and its output may too

_open_journals: "weakref.WeakSet[FileJournal]" = weakref.WeakSet()


def folder_of(study: Path) -> Path:
    """Where a study's locks and logs are kept."""
    return study.with_name(study.name + ".d")


class FileJournal(Journal):
    """Reading takes no lock and writes nothing."""

    path: Path
    _is_locked: bool
    _is_current: bool  # under the lock, one reading holds

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike) or not Path(path).name or "\0" in os.fspath(path):
            raise BotuiError(f"A study needs a file's name, not {path!r}, which is a directory or no path.")
        super().__init__(os.fspath(path))
        if os.name == "nt" and _is_reserved(Path(path)):
            raise BotuiError(f"Windows keeps the name {self.name} for a device or a stream; give the study another.")
        self.path = Path(path).expanduser().resolve()
        self._folder, self._header = folder_of(self.path), b""
        self._lock = self._folder / "write.lock"
        self._begin()
        _open_journals.add(self)

    def read(self) -> State | None:
        with self._mutex:
            if not self._is_current:
                with self.explained("read"):
                    self._catch_up()
                self._is_current = self._is_locked
            return self._state

    @contextmanager
    def locked(self, patience: float = math.inf) -> Iterator[None]:
        with self._mutex:
            if self._is_locked:
                yield
                return
            with ExitStack() as stack:
                with self.explained("write"):
                    if not self._folder.is_dir():
                        mode = 0o777 & ~OTHERS if self._state and self._state.command else 0o777
                        self._folder.mkdir(mode, parents=True, exist_ok=True)
                    is_held = stack.enter_context(holding(self._lock, patience))
                if not is_held:
                    raise TimeoutError
                try:
                    self._is_locked = True
                    yield
                finally:
                    self._is_locked = self._is_current = False

    def append(self, *events: Event) -> None:
        data, as_read = format.encode(events, self.name)
        with self.locked():
            self._is_current = False  # an editor takes no lock
            state = fold(self.read(), as_read)  # nothing is written that could not be read back
            if not self._offset:
                data = HEADER + data
            elif not self._tail.endswith(b"\n"):
                data = b"\n" + data
            self._is_current = False  # in case that this is interrupted
            with self.explained("write"):
                if state.command and any(isinstance(event, Command) for event in events):
                    self._make_private(state.command)
                self._upgrade()
                # A trial's curve begins anew after a power cut, so steps alone need not be safe from one.
                self._write(data, sync=not all(isinstance(event, Reported) for event in events))
            self._state = state
            self.events += as_read
            self._advance(data)
            self._is_current = True

    @contextmanager
    def explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BotuiError(f"Cannot {verb} {self.name}: {error.strerror or error}.") from None

    def _begin(self) -> None:
        """Also in a forked child, which has neither the parent's locks nor the threads that held them."""
        self._mutex = threading.RLock()
        self._is_locked = self._is_current = False
        self._rewind()

    def _catch_up(self) -> None:
        if not self.events and not self.path.exists():
            self._rewind()
            return
        with self.path.open("rb") as file:
            self._header = file.readline(format.LONGEST_HEADER)
            has_header = self._header == HEADER or format.version_of(self._header, self.name) is not None
            file.seek(self._offset - len(self._tail))
            if file.read(len(self._tail)) != self._tail:
                self._rewind()
            if has_header:
                if not self._offset:
                    self._advance(self._header)
                file.seek(self._offset)
                if data := file.read():
                    self._take_events(data)

    def _make_private(self, command: Command) -> None:
        """Only an owner can, and not on every file system. A command that is there already has nothing to lose."""
        with suppress(FileExistsError):
            self.path.touch(0o666 & ~OTHERS, exist_ok=False)
        for path in (self._folder, self.path):
            with suppress(OSError):
                path.chmod(path.stat().st_mode & ~OTHERS)
        old, file = self._state and self._state.command, self.path.stat()
        is_known = old and (old.argv, old.env) == (command.argv, command.env)
        is_foreign = os.name == "posix" and file.st_uid != os.getuid()
        if self._offset and is_foreign and file.st_mode & OTHERS and not is_known:
            cause = "belongs to another user, so its command cannot be kept private"
            raise BotuiError(f"{self.name} {cause}; run a copy of your own.")

    def _upgrade(self) -> None:
        """Raise the header's version before the first newer line is written, so that an older botui keeps out."""
        if self._offset and self._header != HEADER and (header := format.upgraded_header(self._header)) != self._header:
            with self.path.open("r+b", buffering=0) as file:
                file.write(header)
                os.fsync(file.fileno())

    def _write(self, data: bytes, sync: bool) -> None:
        with self.path.open("ab", buffering=0) as file:
            try:
                if file.tell() != self._offset:
                    file.truncate(self._offset)  # a torn last line would swallow the next one
                while data:
                    data = data[file.write(data) :]
                if sync:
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
            except InvalidEvent as error:
                raise self._damaged(list(events)[error.index], error) from None
        self.events += events.values()
        self._advance(data)

    def _damaged(self, line: int, cause: Exception) -> BotuiError:
        return BotuiError(f"{self.name} is damaged at line {line} ({str(cause).rstrip('.')}); mend that line to go on.")


def _is_reserved(path: Path) -> bool:
    """On Windows, NUL, CON and AUX are devices in every folder, and a:b is a hidden stream of the file a."""
    return os.path.abspath(path).startswith("\\\\.\\") or ":" in path.name  # noqa: PTH100  # resolve would open it


def _after_fork() -> None:
    for journal in _open_journals:
        journal._begin()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
