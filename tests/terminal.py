"""A program on a real pseudo-terminal, with pyte reading its screen, and helpers that wait on processes."""

import codecs
import os
import select
import struct
import subprocess
import sys
import time
from pathlib import Path

import pyte

if sys.platform != "win32":  # there, only `until` is of use
    import fcntl
    import pty
    import termios

BOTUI = [sys.executable, "-m", "botui"]


def until(condition, seconds=60):
    """Wait for something to come true. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
    return result


def alive(pid):
    """Whether a process exists and is not a zombie."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def pids_in(path):
    """The process ids that a file lists, or none if it does not exist yet."""
    return [int(word) for word in Path(path).read_text().split()] if Path(path).exists() else []


class Terminal:
    """Runs a command on a pseudo-terminal of this size, with `env` added to its environment, and kills it on exit."""

    def __init__(self, argv, size=(120, 40), cwd=None, controlling=True, **env):
        self.master, self.slave = pty.openpty()
        self.screen = pyte.Screen(*size)
        self.stream = pyte.Stream(self.screen)
        self.decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self.received = b""
        self.resize(*size)
        self.modes = termios.tcgetattr(self.slave)
        self.process = subprocess.Popen(
            list(map(str, argv)),
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            cwd=cwd,
            env={name: value for name, value in (os.environ | env).items() if name not in ("COLUMNS", "LINES")},
            start_new_session=True,
            preexec_fn=(lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if controlling else None,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def resize(self, columns, lines):
        """Change the terminal's size."""
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
        self.screen.resize(lines, columns)

    def send(self, keys):
        """Type some text."""
        os.write(self.master, keys.encode())

    def receive(self, seconds):
        """The next bytes that come within this time, without the cost of reading them into the screen."""
        return os.read(self.master, 2**16) if select.select([self.master], [], [], seconds)[0] else b""

    @property
    def text(self):
        """The screen's text, once the output so far has been read into it."""
        while data := self.receive(0.02):
            self.received += data
            self.stream.feed(self.decode(data))
        return "\n".join(self.screen.display)

    def expect(self, *pieces):
        """Wait until all these pieces of text are on the screen."""
        try:
            until(lambda: all(piece in " ".join(self.text.split()) for piece in pieces))
        except AssertionError:
            raise AssertionError(f"{pieces} never showed:\n{self.text}") from None

    def wait(self):
        """Read the output until the process ends, and return its exit status."""
        until(lambda: self.text and self.process.poll() is not None)
        return self.process.returncode

    def hang_up(self):
        """Close the terminal, as a dropped connection does."""
        if self.master is not None:
            os.close(self.master)
            os.close(self.slave)
            self.master = None

    @property
    def sane(self):
        """Whether the program has restored line editing, the main screen and the cursor, and let go of the mouse."""
        pairs = ((b"?1049h", b"?1049l"), (b"?25l", b"?25h"), (b"?1003h", b"?1003l"))
        undone = self.text and all(self.received.rfind(on) < self.received.rfind(off) for on, off in pairs)
        return undone and termios.tcgetattr(self.slave) == self.modes
