"""Attaching to gated workloads (tests/workloads/workload.h), and knowing when to stop."""

import select
import signal
import time

from . import PATIENCE_S

GATED = {"WORKLOAD_GATED": 1}


def start_gated(spawn, *command):
    target = spawn(*command, env=GATED)
    target.wait_for("ready")
    return target


def attach(perftop, *options, **spawn_options):
    """Returns once perftop is measuring."""
    watcher = perftop.start("--format", "json", "-d", 0.1, *options, **spawn_options)
    watcher.read_report()
    return watcher


def run_to_done(target, watcher):
    """Lets the work begin, and reads reports until it ends, so that no pipe fills."""
    target.send()
    while not has_output(target):
        watcher.read_report()
    target.wait_for("done")


def has_output(process):
    return bool(select.select([process.stdout], [], [], 0)[0])


def stop(watcher):
    watcher.send_signal(signal.SIGINT)
    return watcher.finish()


def watch_gated(perftop, spawn, command, *options, **spawn_options):
    """Measures the work between a workload's two gates."""
    target = start_gated(spawn, *command)
    watcher = attach(perftop, "-p", target.pid, *options, **spawn_options)
    run_to_done(target, watcher)
    return stop(watcher)


def profile_until(perftop, samples, *arguments):
    """The summary of a target that runs for ever, once it has yielded so many samples."""
    watcher = perftop.start("--format", "json", "-d", 0.1, *arguments)
    deadline = time.monotonic() + PATIENCE_S
    while samples > 0:
        assert time.monotonic() < deadline, f"{samples} samples short"
        samples -= watcher.read_report()["sampling"]["samples"]
    return stop(watcher).summary
