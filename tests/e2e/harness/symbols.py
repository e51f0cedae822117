"""What the tests of names and of call graphs share."""

import os
import platform
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from . import UNTHINNED
from .workloads import source_of

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

QUERY = """with recursive n(i) as (select 1 union all select i + 1 from n where i < 700000)
           select count(distinct printf('%x', i * 7919 % 100003)), sum(i) from n"""


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


def tool(*words, **options):
    """Runs a build tool as the caller, and returns its output."""
    return subprocess.run([str(word) for word in words], check=True, stdout=subprocess.PIPE,
                          text=True, **options).stdout


def symbols_of(path):
    """nm's view of a file: each defined name's address."""
    rows = (line.split() for line in tool("nm", "--defined-only", path).splitlines())
    return {name: int(address, 16) for address, _, name in rows}


def plugin(workload, name="hot_static", *flags):
    return workload("plugin", "-shared", "-fPIC", f"-DHOT={name}", *flags, output=f"{name}.so")


def build_rust(directory, *flags):
    tool("rustc", "-O", *flags, source_of("mill.rs"), "-o", directory / "mill")
    return directory / "mill"


def build_go(directory, *flags):
    tool("go", "build", *flags, "-o", directory / "mill", source_of("mill.go"),
         env={**os.environ, "GOPROXY": "off", "GOTOOLCHAIN": "local", "GOFLAGS": ""})
    return directory / "mill"


def profile(perftop, *command, **options):
    """The summary of a launched command, with every symbol."""
    return perftop.json("--summary", "--top", 0, *UNTHINNED, "--", *command, **options).summary


def attach(perftop, pid, *options):
    watcher = perftop.start("--format", "json", "--top", 0, "-d", 0.1, *options, "-p", pid)
    watcher.read_report()
    return watcher


def watch_to_the_end(perftop, target, pid=None):
    """Attaches to a gated workload that is ready, and returns the summary of its work."""
    watcher = attach(perftop, pid or target.pid, *UNTHINNED)
    target.send()
    target.wait_for("done")
    watcher.read_report()
    watcher.terminate()
    return watcher.finish().summary


def user_shares(report):
    """Each name's percentage of the samples outside the kernel."""
    rows = [row for row in report["symbols"] if not row["kernel"]]
    total = sum(row["self_percent"] for row in rows)
    shares = Counter()
    for row in rows:
        shares[row["name"]] += 100 * row["self_percent"] / total
    return shares


def jit_map_of(pid):
    return Path(f"/tmp/perf-{pid}.map")


class Stacks:
    """Folded stacks. Each is written "outer;...;leaf", without its thread."""

    def __init__(self, text):
        self.weights = Counter()
        for line in text.splitlines():
            stack, _, weight = line.rpartition(" ")
            if weight.isdigit() and ";" in stack:
                self.weights[stack.partition(";")[2]] += int(weight)

    def percent(self, *parts, of=""):
        """Of the stacks that hold `of`, the share that holds all the parts."""
        whole = {stack: weight for stack, weight in self.weights.items() if of in stack}
        assert whole, self
        return 100 * sum(weight for stack, weight in whole.items()
                         if all(part in stack for part in parts)) / sum(whole.values())

    def __repr__(self):
        return "\n".join(f"{weight} {stack}" for stack, weight in self.weights.most_common(8))


def line_of(path, text):
    """The number of the first line of a source file that holds the text."""
    return next(number for number, line in enumerate(Path(path).read_text().splitlines(), 1)
                if text in line)
