"""Processes that a test starts: the `spawn` fixture.

    target = spawn(workload("late_thread"), 500)    # in the background, as the test's user
    target.wait_for("ready")                        # the next line of output that holds this
    target.send("go\\n")                             # also .pid, .send_signal(), .stderr_text
    result = target.finish()                        # closes its input and waits: a Result
    result = spawn.run("perf", "stat", "true")      # to the end; status=0 unless told otherwise

Both take env={"NAME": "value", "UNSET": None}, limits={resource.RLIMIT_NOFILE: 64}, user= and
Popen's other options. Each process leads a session of its own, and its process group is killed
when the test ends. The environment is a small fixed one, so that the caller's has no say.
"""

import contextlib
import os
import resource
import select
import signal
import subprocess
import tempfile

from . import PATIENCE_S
from .report import Report, Result


class Process(subprocess.Popen):
    """Standard input and output are pipes, and standard error a file, so that it cannot fill."""

    def __init__(self, argv, **options):
        self._errors = tempfile.TemporaryFile("a+b")
        self._output = b""
        self._lines_end = 0
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._errors}
        super().__init__(argv, bufsize=0, start_new_session=True, **{**streams, **options})

    @property
    def stderr_text(self):
        """Its standard error so far."""
        self._errors.seek(0)
        return self._errors.read().decode(errors="backslashreplace")

    def send(self, text="\n"):
        self.stdin.write(text.encode())

    def read_line(self, timeout=PATIENCE_S):
        while (end := self._output.find(b"\n", self._lines_end)) < 0:
            ready, _, _ = select.select([self.stdout], [], [], timeout)
            more = self.stdout.read(1 << 16) if ready else b""
            if not more:
                raise AssertionError(f"no more lines from {self.args}\n{self.stderr_text}")
            self._output += more
        start, self._lines_end = self._lines_end, end + 1
        return self._output[start:end].decode(errors="backslashreplace")

    def wait_for(self, text):
        while text not in (line := self.read_line()):
            pass
        return line

    def read_report(self):
        """The next line, as a JSON report. After the first one, perftop is surely attached."""
        return Report.parse(self.read_line())

    def finish(self, status=0, input=None, timeout=2 * PATIENCE_S):
        """Waits for the end. The Result holds all output, lines already read included."""
        if self.stdin and self.stdin.closed:
            self.stdin = None
        if self.stdout and self.stdout.closed:
            self.stdout = None
        rest, _ = self.communicate(input.encode() if isinstance(input, str) else input, timeout)
        output = self._output + (rest or b"")
        return Result(self.returncode, output, self.stderr_text).expect(status)

    def end(self):
        """Kills it, and what it left in its process group."""
        if self.returncode is None or self._left_a_group():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        self.wait()

    def close(self):
        for stream in (self.stdin, self.stdout, self._errors):
            if stream:
                stream.close()

    def _left_a_group(self):
        # A number stays taken while its group has members. A process that has it is a stranger.
        return not os.path.exists(f"/proc/{self.pid}")


class Spawner:
    def __init__(self, user, directory, environment):
        self.user = user
        self.directory = directory
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(directory), "LANG": "C.UTF-8",
                            "TERM": "xterm-256color", **environment}
        self._started = []

    def __call__(self, *argv, env=None, limits=None, user=None, **options):
        def set_limits():
            for which, value in limits.items():
                resource.setrlimit(which, (value, value))

        merged = {**self.environment, **(env or {})}
        defaults = {"cwd": self.directory, "preexec_fn": set_limits if limits else None,
                    "env": {name: str(text) for name, text in merged.items() if text is not None},
                    **(user or self.user).popen_options()}
        words = [word if isinstance(word, bytes) else str(word) for word in argv]
        process = Process(words, **{**defaults, **options})
        self._started.append(process)
        return process

    def run(self, *argv, status=0, input=None, timeout=2 * PATIENCE_S, **options):
        process = self(*argv, **options)
        result = process.finish(status, input, timeout)
        # A test may run thousands of commands, each with descriptors.
        process.close()
        return result

    def end_all(self):
        while self._started:
            process = self._started.pop()
            process.end()
            process.close()
