"""An x86-64 guest whose PMU is a model with known rates. docs/labs.md describes the machines.

    pytestmark = pytest.mark.lab

    ZEN = Boot("zen4", watchdog=True, commands={
        "ipc": "perftop --format json -- ./phases alpha:300:instructions=500",
        "perf": as_nobody(perf_stat("-e cycles,instructions ./phases alpha:300")),
    })

    def test_ipc():
        run = ZEN["ipc"]
        truth = run.truth("phases")
        assert run.summary.count("cycles") == pytest.approx(truth["cycles"], rel=0.02)

A Boot starts its guest when a result is first asked for, and only once in a run of pytest, however
many tests and workers ask. A boot takes seconds, so give one all the commands that suit its
machine. They run in order, as root, each in a busybox shell of its own, in one directory that holds
./phases (tests/lab/x86/phases.c) and the `workloads`. What a command changes in the kernel stays
changed. Under CI, a lab that cannot run fails the test. The last results stay in build/x86-lab.
"""

import fcntl
import fnmatch
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from . import ROOT
from .lab import as_nobody
from .report import Result
from .workloads import compile_workload

__all__ = ["LAB", "Boot", "as_nobody", "perf_stat"]

LAB = ROOT / "tests/lab/x86"
PYTEST_RUN = os.environ.get("PYTEST_XDIST_TESTRUNUID") or uuid.uuid4().hex

# A command's threads are those from its own process id up to the next command's.
SCRIPT = """
for number in {numbers}; do
    sh -c 'echo $$ >.lab/$0.pid; exec sh .lab/$0.sh' $number >.lab/$number.out 2>.lab/$number.err
    echo $? >.lab/$number.status
done
cat /proc/pmu-model/totals >.lab/totals
"""


def perf_stat(arguments):
    """A `perf stat` command whose output Run.perf_counts and Run.perf_metrics can read."""
    return f"perf stat -x ';' {arguments}"


@dataclass
class PerfCount:
    """`count` is scaled, and None if the event was not counted or is not supported."""

    count: float | None
    coverage: float


@dataclass
class Run(Result):
    """One command's result. `directory` is the guest's, as it was after the last command."""

    directory: Path
    totals: list

    def truth(self, name="*", **conditions):
        """The model's true totals over this command's threads whose last name fits a glob.

        The conditions are mode="user" or "kernel", pmu="cpu_atom", tid, pid and parent. The
        quantities are those of docs/labs.md: "cycles", "instructions", "retiring" and so on.
        """
        rows = [row for row in self.totals if fnmatch.fnmatchcase(row["name"], name)
                and all(row[key] == value for key, value in conditions.items())]
        assert rows, f"no {name} with {conditions} in {sorted({r['name'] for r in self.totals})}"
        total = Counter()
        for row in rows:
            total.update(row["counts"])
        return dict(total)

    @property
    def perf_counts(self):
        """From perf_stat(): each event's PerfCount, by the name that perf prints."""
        return {row[2]: PerfCount(None if row[0].startswith("<") else float(row[0]),
                                  float(row[-3]) / 100) for row in self._perf_rows() if row[0]}

    @property
    def perf_metrics(self):
        """From perf_stat(): each metric's value, by the last word of its label."""
        return {row[-1].split()[-1]: float(row[-2]) for row in self._perf_rows() if row[-2]}

    def _perf_rows(self):
        return [line.split(";") for line in self.stderr.splitlines() if line.count(";") >= 5]


@functools.cache
def _why_unavailable(kernel, perf):
    done = subprocess.run([LAB / "run", "--kernel", kernel, "--perf", perf, "--setup"],
                          capture_output=True, text=True)
    return f"the x86 lab is unavailable: {done.stderr.strip()}" if done.returncode else ""


def _read_totals(path):
    heading, *lines = path.read_text(errors="backslashreplace").splitlines()
    quantities = heading.split()[5:-1]
    for line in lines:
        tid, pid, parent, pmu, mode, *counts, name = line.split(" ", 5 + len(quantities))
        yield {"tid": int(tid), "pid": int(pid), "parent": int(parent), "pmu": pmu, "mode": mode,
               "name": name, "counts": dict(zip(quantities, map(int, counts)))}


class Boot:
    """One guest and the commands to run in it, by name.

    workloads  names or paths of C sources, as for the `workload` fixture, or tuples of one and its
               flags. Each becomes ./NAME, and may include "lab_rates.h".
    add        programs, libraries or directories of the host, at the same paths in the guest
    options    those of tests/lab/x86/run: kernel, perf, watchdog, counters, cpus, shift, paranoid
               and timeout. The guest has perf 6.12 if a command has the word `perf` in it.
               X86_LAB_KERNEL=5.10 in the environment overrides every Boot's kernel.
    """

    def __init__(self, machine, commands=None, workloads=(), add=(), **options):
        self._commands = commands or {}
        self._workloads = [(item,) if isinstance(item, (str, Path)) else item
                           for item in (LAB / "phases.c", *workloads)]
        self._add = add
        needs_perf = any("perf " in command for command in self._commands.values())
        self._options = {"machine": machine, "kernel": "6.12",
                         "perf": "6.12" if needs_perf else "none", **options}
        self._options["kernel"] = os.environ.get("X86_LAB_KERNEL", self._options["kernel"])

    def __repr__(self):
        return f"{self._options['machine']}-{self._options['kernel']}"

    def __getitem__(self, name):
        """The Run of a command, which must have exited with 0."""
        return self.result(name)

    def result(self, name, status=0):
        """The Run of a command that exited with this status; None accepts any."""
        return self._runs[name].expect(status)

    def command_line(self, script, directory):
        """What runs `script` in a guest, in a copy of `directory`. Give it to tmux.start."""
        reason = _why_unavailable(self._options["kernel"], self._options["perf"])
        if reason and os.environ.get("CI"):
            pytest.fail(reason, pytrace=False)
        if reason:
            pytest.skip(reason)
        for source, *flags in self._workloads:
            built = compile_workload(source, (f"-I{LAB}", *flags))
            shutil.copy(built, directory / Path(source).stem)
        words = ["env", f"HOME={Path.home()}", f"PERFTOP={_perftop()}"]
        words += [f"{name}={os.environ[name]}" for name in ("PMU_LAB_CACHE", "XDG_CACHE_HOME")
                  if name in os.environ]
        words += [LAB / "run", "--copy", directory]
        for name, value in [*self._options.items(), *(("add", path) for path in self._add)]:
            if value is not False:
                words += [f"--{name}"] if value is True else [f"--{name}", value]
        return [*map(str, words), "--", script]

    @functools.cached_property
    def _runs(self):
        if (self._options["machine"], self._options["kernel"]) == ("alder-lake", "5.10"):
            pytest.skip("Linux 5.10 knows no hybrid PMUs")
        key = repr((self._commands, self._workloads, self._add, self._options, _perftop()))
        directory = ROOT / f"build/x86-lab/{self}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        directory.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{directory}.lock", "a+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            lock.seek(0)
            if lock.read() != PYTEST_RUN:
                lock.truncate(0)
                self._boot(directory)
                lock.write(PYTEST_RUN)
                lock.flush()
            return self._read(directory)

    def _boot(self, directory):
        shutil.rmtree(directory, ignore_errors=True)
        (directory / ".lab").mkdir(parents=True)
        for number, command in enumerate(self._commands.values()):
            (directory / f".lab/{number}.sh").write_text(command)
        numbers = " ".join(map(str, range(len(self._commands))))
        *words, _, script = self.command_line(SCRIPT.format(numbers=numbers), directory)
        words += ["--save", str(directory), "--", script]
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            (directory / ".lab/failure").write_bytes(
                f"{shlex.join(words)}\n".encode() + done.stdout + done.stderr)

    def _read(self, directory):
        files = directory / ".lab"
        if (files / "failure").exists():
            pytest.fail((files / "failure").read_text(errors="replace"), pytrace=False)
        totals = list(_read_totals(files / "totals"))
        pids = [int((files / f"{number}.pid").read_text()) for number in range(len(self._commands))]
        return {name: Run(int((files / f"{number}.status").read_text()),
                          (files / f"{number}.out").read_bytes(),
                          (files / f"{number}.err").read_text(errors="backslashreplace"),
                          directory, [row for row in totals if first <= row["tid"] < end])
                for number, (name, first, end)
                in enumerate(zip(self._commands, pids, [*pids[1:], float("inf")]))}


def _perftop():
    return Path(os.environ.get("PERFTOP", ROOT / "build/perftop")).resolve()
