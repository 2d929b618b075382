"""A study's events in memory."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from botui.core.events import Event, Needs
from botui.core.state import State, fold

T = TypeVar("T")


class Journal:
    """Events, and the state that they fold to."""

    path: Path | None = None

    def __init__(self, name: str = "memory") -> None:
        self.name = name
        self.events: list[Event] = []
        self._state: State | None = None
        self._mutex = threading.RLock()

    def read(self) -> State | None:
        """The present state, or None before the first event."""
        return self._state

    @contextmanager
    def locked(self, patience: float = math.inf) -> Iterator[None]:
        """Keep other writers out, so that what was read still holds at the append. It may be nested.

        Raises `TimeoutError` if another process has not let go after so many seconds.
        """
        with self._mutex:
            yield

    def append(self, *events: Event) -> None:
        with self._mutex:
            self._state = fold(self._state, events)
            self.events += events

    def announcing(self, feature: str) -> list[Event]:
        """What has to come before an event that uses a feature: its `needs`, the first time."""
        return [] if (needs := Needs((feature,))) in self.events else [needs]

    def all_or_nothing(self, change: Callable[["Journal"], T]) -> T:
        """Make a change to a draft in memory, and append its events only if it raises nothing.

        The draft is made without the lock, so that a wrong call leaves no file at all. If another writer has come
        between, the change is made once more.
        """

        def drafted() -> tuple[State | None, T, list[Event]]:
            draft = Journal(self.name)
            with self._mutex:
                draft._state, draft.events = self.read(), list(self.events)
            seen, count = draft._state, len(draft.events)
            return seen, change(draft), draft.events[count:]

        seen, outcome, events = drafted()
        if events:
            with self.locked():
                if self.read() is not seen:
                    _, outcome, events = drafted()
                self.append(*events)
        return outcome
