"""The benchmark's processes: the targets, and the tools that watch them in a terminal."""

import contextlib
import fcntl
import os
import pty
import signal
import struct
import subprocess
import termios
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

PATIENCE_S = 60
ROWS, COLUMNS = 40, 120
KEPT_OUTPUT_BYTES = 1 << 16
NOBODY = 65534
# Put before a command, it runs that as a user without privileges.
UNPRIVILEGED = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


class BenchError(Exception):
    """A figure could not be taken."""


class Target:
    """A workload, held at its gate until released; tests/workloads/workload.h has the protocol."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.pid = process.pid
        self._process = process

    def wait_for(self, word: str) -> str:
        """Returns the rest of the next line that starts with the word."""
        for line in self._process.stdout or []:
            if line.startswith(word):
                return line.removeprefix(word)
        raise BenchError(f"{self._process.args!r} ended before printing {word!r}")

    def release(self) -> None:
        print(file=self._process.stdin, flush=True)


@contextlib.contextmanager
def gated_target(command: list[str]) -> Iterator[Target]:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          env={**os.environ, "WORKLOAD_GATED": "1"}) as process:
        try:
            target = Target(process)
            target.wait_for("ready")
            yield target
        finally:
            Path(f"/tmp/perf-{process.pid}.map").unlink(missing_ok=True)
            process.kill()


class Tool:
    """A program in a terminal of its own, whose output is read as fast as it comes."""

    def __init__(self, command: list[str]) -> None:
        self._terminal, far_end = pty.openpty()
        fcntl.ioctl(far_end, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        self._output = b""
        self._ended = False
        self._changed = threading.Condition()
        # No settings file of the caller's may change what is measured.
        environment = {"PATH": os.environ["PATH"], "HOME": os.getcwd(), "LANG": "C.UTF-8",
                       "TERM": "xterm-256color"}
        self._name = " ".join(command)
        self._started = time.monotonic()
        self._process = subprocess.Popen(["setsid", "--ctty", *command], env=environment,
                                         stdin=far_end, stdout=far_end, stderr=far_end)
        os.close(far_end)
        self._proc = Path(f"/proc/{self._process.pid}")
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        self._reader.start()

    def close(self) -> None:
        self._process.send_signal(signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self._process.kill()
        self._process.wait()
        self._reader.join()
        os.close(self._terminal)

    def seconds_until_shown(self, text: str) -> float:
        """Counted from the program's start."""
        self._wait(lambda: text.encode() in self._output, f"show {text!r}")
        return time.monotonic() - self._started

    def seconds_to_answer(self, key: str) -> float:
        with self._changed:
            self._output = b""
        start = time.monotonic()
        os.write(self._terminal, key.encode())
        self._wait(lambda: bool(self._output), f"answer {key!r}")
        return time.monotonic() - start

    def wait_until_attached(self) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not any("perf_event" in link for link in self.descriptors()):
            if time.monotonic() > deadline:
                raise self._failure("attach")
            time.sleep(0.02)

    def check_running(self) -> None:
        if self._process.poll() is not None:
            raise self._failure("keep running")

    def descriptors(self) -> list[str]:
        self.check_running()
        links = []
        for entry in (self._proc / "fd").iterdir():
            with contextlib.suppress(OSError):
                links.append(os.readlink(entry))
        return links

    def cpu_seconds(self) -> float:
        """Of all its threads, to the nanosecond: the clock of clock_getcpuclockid(3)."""
        self.check_running()
        return time.clock_gettime(~self._process.pid << 3 | 2)

    def megabytes(self, field: str) -> float:
        """VmRSS or VmHWM."""
        self.check_running()
        lines = (self._proc / "status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

    def _read_output(self) -> None:
        while not self._ended:
            try:
                more = os.read(self._terminal, KEPT_OUTPUT_BYTES)
            except OSError:
                more = b""
            with self._changed:
                self._output = self._output[-KEPT_OUTPUT_BYTES:] + more
                self._ended = not more
                self._changed.notify()

    def _wait(self, condition: Callable[[], bool], action: str) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._ended or condition(), PATIENCE_S)
            if not condition():
                raise self._failure(action)

    def _failure(self, action: str) -> BenchError:
        return BenchError(f"{self._name} did not {action}; it last wrote {self._output[-400:]!r}")


def running(command: list[str]) -> "contextlib.closing[Tool]":
    return contextlib.closing(Tool(command))
