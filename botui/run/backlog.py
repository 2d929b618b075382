"""Output that waits to be read, so that a command that prints quickly is not held up by the search for its metrics."""

import time
from collections import deque
from collections.abc import Callable

LARGEST = 2**26  # bytes. Only a command that gets this far ahead has to wait
PORTION = 2**15  # bytes that are read at a time
FEW_LINES = 100  # in a block that takes no time to read


class Backlog:
    """A queue of a command's output, which is true while blocks wait in it.

    `read` gets the blocks in their order, each with whether it is from standard output.
    """

    def __init__(self, read: Callable[[bytes, bool], None]) -> None:
        self._read = read
        self._blocks: deque[tuple[bytearray, bool]] = deque()
        self._size = 0
        self.read_at = 0.0  # by `time.monotonic`

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def put(self, block: bytes, stdout: bool) -> None:
        if not self._blocks and block.count(b"\n") + block.count(b"\r") < FEW_LINES:
            self._read(block, stdout)
            return
        last, last_is_stdout = self._blocks[-1] if self._blocks else (bytearray(), stdout)
        if block and 0 < len(last) < PORTION and last_is_stdout == stdout:
            last += block
        else:
            self._blocks.append((bytearray(block), stdout))
        self._size += len(block)
        while self._size > LARGEST:
            self.read_some()

    def read_some(self) -> None:
        block, stdout = self._blocks.popleft()
        self._size -= len(block)
        self._read(bytes(block), stdout)
        self.read_at = time.monotonic()
