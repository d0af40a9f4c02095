"""The progress line, on a real pseudo-terminal. Each child waits on its stdin until the test has seen enough."""

import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios
import textwrap
from contextlib import suppress

import pytest

ERASE = "\r\x1b[K"
SCRIPT = """
import logging, signal, sys, time
from monitor.cli import progress_line
from monitor.progress import counted, step
progress_line._SECONDS_BEFORE_SHOWING = {delay}
progress_line._SECONDS_BETWEEN_DRAWS = 0.005
signal.signal(signal.SIGINT, signal.default_int_handler)
wait = sys.stdin.readline
with progress_line.showing_progress():
{body}
"""
COMMAND = """
import sys
from monitor.cli import main, progress_line
from monitor.refresh.refresher import Refresher
refresh = Refresher.refresh
Refresher.refresh = lambda *given, **named: (sys.stdin.readline(), refresh(*given, **named))[1]
progress_line._SECONDS_BEFORE_SHOWING = 0
main()
"""


def script(body, delay=0):
    return SCRIPT.format(delay=delay, body=textwrap.indent(textwrap.dedent(body), "    "))


class Terminal:
    def __init__(self, code, *arguments, stdout=None, term="xterm"):
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, 60))
        self.received = b""
        self.process = subprocess.Popen(
            [sys.executable, "-c", code, *arguments],
            stdin=subprocess.PIPE,
            stdout=stdout or slave,
            stderr=slave,
            env=os.environ | {"TERM": term, "PYTHONUTF8": "1"},
        )
        os.close(slave)

    def read(self):
        assert select.select([self.master], [], [], 60)[0], self.received
        with suppress(OSError):  # the child has gone
            self.received += (more := os.read(self.master, 65536))
            return more

    def wait_for(self, text):
        while text.encode() not in self.received:
            assert self.read(), self.received

    def go_on(self):
        os.write(self.process.stdin.fileno(), b"\n")

    def final_screen(self):
        self.process.stdin.close()
        while self.read():
            pass
        self.process.wait()
        return "\n".join(line.split(ERASE)[-1] for line in self.received.decode().split("\r\n"))


@pytest.fixture
def terminal():
    opened = []

    def start(*given, **named):
        opened.append(Terminal(*given, **named))
        return opened[-1]

    yield start
    for one in opened:
        with one.process:
            one.process.kill()
        os.close(one.master)


def test_shows_time_count_and_step_and_leaves_only_the_output(terminal):
    body = """
        logging.basicConfig()
        for name in counted(["[bold]a[/]", "b\\x1b[2J"], "Model"):
            with step(f"Reading {name}"):
                wait()
            print("text")
            sys.stdout.buffer.write(b"bytes\\n")
            sys.stdout.flush()
            logging.warning("log")
    """
    shown = terminal(script(body))
    shown.wait_for("Model 1/2 > Reading [bold]a[/]")
    shown.go_on()
    shown.wait_for("Model 2/2 > Reading b\\x1b[2J")
    assert re.search(rb"\d:\d\d  Model 2/2", shown.received)
    assert shown.final_screen() == "text\nbytes\nWARNING:root:log\n" * 2


def test_a_long_line_drops_its_middle_and_never_wraps(terminal):
    shown = terminal(script('with step("first"), step("m" * 50), step("界" * 50): wait()'))
    shown.wait_for("first > " + "界" * 21)
    assert shown.final_screen() == ""
    assert ("界" * 22).encode() not in shown.received


def test_a_prompt_is_not_drawn_over(terminal):
    body = """
        print("Sure? ", end="", flush=True)
        with step("Asking"):
            time.sleep(0.2)
        print("yes")
    """
    assert terminal(script(body)).final_screen() == "Sure? yes\n"


def test_ctrl_c_erases_the_line_and_the_cursor_was_never_hidden(terminal):
    shown = terminal(script("with step('Reading'): wait()"))
    shown.wait_for("Reading")
    shown.process.send_signal(signal.SIGINT)
    assert shown.final_screen().startswith("Traceback")
    assert b"\x1b[?25l" not in shown.received


def test_a_pipe_gets_only_the_output_and_the_line_then_stays_away(terminal):
    body = """
        wait()
        print("result", flush=True)
        with step("Later"):
            time.sleep(0.2)
    """
    shown = terminal(script(body), stdout=subprocess.PIPE)
    shown.wait_for("Working")
    assert shown.final_screen() == ""
    assert shown.process.stdout.read() == b"result\n"
    assert b"Later" not in shown.received


def test_a_quick_command_shows_nothing_and_does_not_import_rich(terminal):
    shown = terminal(script('print("rich" in sys.modules)', delay=600))
    shown.final_screen()
    assert shown.received == b"False\r\n"


def test_nothing_is_shown_on_a_dumb_terminal_or_without_one(terminal):
    code = script("time.sleep(0.2)")
    shown = terminal(code, term="dumb")
    shown.final_screen()
    assert shown.received == b""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr == b""


def test_run_once_counts_its_models_between_its_logs(terminal, tmp_path):
    (tmp_path / "rows.csv").write_text("ts,score,label\n2026-01-01,0.9,1\n2026-01-01,0.1,0\n")
    model = "{predictions: {path: rows.csv, time: ts, score: score, label: label}, threshold: 0.5}"
    (tmp_path / "config.yml").write_text(f"models:\n  a: {model}\n  b: {model}\n")
    shown = terminal(COMMAND, "run", str(tmp_path / "config.yml"), "--once")
    shown.wait_for("Model 1/2 > Refreshing a")
    shown.go_on()
    shown.wait_for("Model 2/2 > Refreshing b")
    screen = shown.final_screen()
    assert "info:" in screen and "Refreshing" not in screen and "Working" not in screen
