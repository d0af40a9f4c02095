"""One line on stderr that says what a slow command is doing, such as `0:07  Model 2/5 > Reading fraud`.

Rich's live display is not used, because it would send stdout to stderr and hide the cursor. This line never hides the
cursor, so not even a kill can leave it hidden.
"""

import io
import os
import stat
import sys
import termios
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from monitor.errors import printable, redact
from monitor.progress import OpenStep, OpenSteps, listening

_SECONDS_BEFORE_SHOWING = 1.0
_SECONDS_BETWEEN_DRAWS = 0.1
_MARGIN = 3  # leaves room for the terminal to echo ^C without wrapping
_ERASE = b"\r\x1b[K"


@contextmanager
def showing_progress() -> Iterator[None]:
    """Does nothing unless stderr is a terminal. It also works as a decorator."""
    if not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") in ("dumb", "unknown"):
        yield
        return
    with ExitStack() as stack:
        line = _ProgressLine(sys.stderr, stack.enter_context(listening()))
        stack.enter_context(redirect_stderr(_sharing(sys.stderr, line)))
        if sys.stdout and _may_reach_the_terminal(sys.stdout):
            stdout = stack.enter_context(_sharing(sys.stdout, line))
            stack.enter_context(redirect_stdout(stdout))
        stack.callback(line.stop)
        threading.Thread(target=line.keep_drawing, name="progress", daemon=True).start()
        yield


class _ProgressLine:
    def __init__(self, terminal: TextIO, steps: OpenSteps) -> None:
        self._terminal, self._encoding, self._steps = terminal.fileno(), terminal.encoding, steps
        self._started = time.monotonic()
        self._stopped = threading.Event()
        self.lock = threading.RLock()  # held for every write to the terminal
        self.is_cursor_after_output = False  # as after a prompt, which drawing would overwrite
        self._shown = ""

    def keep_drawing(self) -> None:
        if self._stopped.wait(_SECONDS_BEFORE_SHOWING):
            return
        with suppress(OSError, termios.error):  # the terminal has gone
            while not self._stopped.is_set():
                width = (os.get_terminal_size(self._terminal).columns or 80) - _MARGIN
                self._draw(_text(self._steps.oldest_first(), int(time.monotonic() - self._started), width))
                self._stopped.wait(_SECONDS_BETWEEN_DRAWS)

    def erase(self) -> None:
        with self.lock, suppress(OSError):
            if self._shown and _is_in_foreground(self._terminal):
                os.write(self._terminal, _ERASE)
            self._shown = ""

    def stop(self) -> None:
        self._stopped.set()
        self.erase()

    def _draw(self, text: str) -> None:
        with self.lock:
            if self._stopped.is_set() or self.is_cursor_after_output or text == self._shown:
                return
            if _is_in_foreground(self._terminal) and _echoes(self._terminal):
                self._shown = text
                os.write(self._terminal, _ERASE + text.encode(self._encoding, "replace"))


class _SharedOutput(io.FileIO):
    """Stdout or stderr, which erases the line before each write."""

    def __init__(self, descriptor: int, line: _ProgressLine) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._line, self._is_terminal = line, self.isatty()

    def write(self, data: Any, /) -> int:
        if not self._is_terminal:  # the reader of a pipe may print to the terminal at any time from now on
            self._line.stop()
            return super().write(data)
        with self._line.lock:
            self._line.erase()
            if written := super().write(data):
                self._line.is_cursor_after_output = data[written - 1] != ord("\n")
            return written


def _may_reach_the_terminal(stream: TextIO) -> bool:
    mode = os.fstat(stream.fileno()).st_mode
    return stream.isatty() or stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


def _sharing(stream: TextIO, line: _ProgressLine) -> TextIO:
    stream.flush()
    buffer = io.BufferedWriter(_SharedOutput(stream.fileno(), line))
    return io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=stream.isatty())


def _is_in_foreground(terminal: int) -> bool:
    try:
        return os.tcgetpgrp(terminal) == os.getpgrp()
    except OSError:  # not this process's controlling terminal, so there is no job control
        return True


def _echoes(terminal: int) -> bool:
    """False while a pager or a password prompt has the terminal."""
    _, _, _, local_modes, *_ = termios.tcgetattr(terminal)
    return bool(local_modes & termios.ECHO)


def _text(steps: list[OpenStep], seconds: int, width: int) -> str:
    """If the steps do not all fit, those in the middle are left out first."""
    from rich.cells import cell_len, set_cell_size

    elapsed = f"{seconds // 60}:{seconds % 60:02}  "
    parts = list(dict.fromkeys(map(_words, steps))) or ["Working"]
    while cell_len(text := elapsed + " > ".join(parts)) > width and len(parts) > 2:
        del parts[-2]
    return set_cell_size(text, max(width, 0)).rstrip()


def _words(step: OpenStep) -> str:
    description = printable(redact(step.description))
    if step.position is None:
        return description
    return f"{description} {step.position:,}" + ("" if step.total is None else f"/{step.total:,}")
