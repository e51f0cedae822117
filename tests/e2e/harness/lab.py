"""An arm64 guest with an emulated PMU, which a test may change at will: the `lab` fixture.

    def test_ipc(lab):
        loop = lab.workload("exact_loop")    # cross-compiled into the guest: "./exact_loop"
        result = lab.run(f"perftop --format json -- {loop} 100000000", shift=1)
        assert result.summary["metrics"]["ipc"] == pytest.approx(0.5, abs=0.02)

Each run boots a new guest, which takes seconds, so put several commands in one and read
`result.summaries`. The shell is busybox's, as root, in a copy of `lab.directory`, with perftop
(always the plain build) and perf on its PATH. Standard error is merged into `stdout`, and
`reports` are the lines that start with a brace. Under CI, a lab that cannot run fails the test.
"""

import functools
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from . import ROOT
from .report import Report, Result
from .workloads import compile_workload

SCRIPTS = ROOT / "tests/lab"


@functools.cache
def why_unavailable():
    """Sets the lab up on first use. Returns "" if it is ready."""
    result = subprocess.run([SCRIPTS / "run", "--setup"], capture_output=True, text=True)
    return f"the lab is unavailable: {result.stderr.strip()}" if result.returncode else ""


def as_nobody(command):
    """Wraps one shell command to run unprivileged in the guest."""
    return f"su -s /bin/sh nobody -c {shlex.quote(command)}"


class LabResult(Result):
    @property
    def reports(self):
        return [Report.parse(line.decode()) for line in self.raw.splitlines() if line[:1] == b"{"]


class Lab:
    def __init__(self, directory):
        self.directory = directory
        directory.mkdir()

    def workload(self, name, *flags, output=None):
        output = output or Path(name).stem
        shutil.copy(compile_workload(name, flags, SCRIPTS / "cc"), self.directory / output)
        return f"./{output}"

    def command(self, script, shift=0, smp=1, cpu=None, timeout=300):
        """The command line that runs `script` in a guest. Give it to tmux.start for a screen.

        An instruction takes 2**shift cycles. shift="off" is faster, but counts no instructions.
        """
        settings = {"SHIFT": shift, "SMP": smp, "CPU": cpu or "", "TIMEOUT": timeout}
        return ["env", f"HOME={Path.home()}",
                *(f"{name}={os.environ[name]}" for name in ("PMU_LAB_CACHE", "XDG_CACHE_HOME")
                  if name in os.environ),
                *(f"PMU_LAB_{name}={value}" for name, value in settings.items()),
                str(SCRIPTS / "run"), "--copy", str(self.directory), "--", script]

    def run(self, script, status=0, paranoid=None, unprivileged=False, **machine):
        """Runs a shell script, with command()'s options. The guest's paranoid level starts at 3."""
        if unprivileged:
            script = as_nobody(script)
        if paranoid is not None:
            script = f"echo {paranoid} >/proc/sys/kernel/perf_event_paranoid\n{script}"
        done = subprocess.run(self.command(script, **machine), stdin=subprocess.DEVNULL,
                              capture_output=True)
        errors = done.stderr.decode(errors="backslashreplace")
        return LabResult(done.returncode, done.stdout, errors).expect(status)
