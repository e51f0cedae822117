"""Attaching to gated workloads (tests/workloads/workload.h), and checks that any report passes."""

import select
import signal

import pytest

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
    result = watcher.finish()
    for report in result.reports:
        assert_rows_add_up(report)
    return result


def watch_gated(perftop, spawn, command, *options, **spawn_options):
    """Measures the work between a workload's two gates."""
    target = start_gated(spawn, *command)
    watcher = attach(perftop, "-p", target.pid, *options, **spawn_options)
    run_to_done(target, watcher)
    return stop(watcher)


def assert_rows_add_up(report):
    for event in report["events"]:
        if event["count"] is None:
            continue
        name = event["name"]
        rest = report["unattributed"]["counts"][name]
        assert rest >= 0, name
        rows = sum(thread["counts"][name] or 0 for thread in report["threads"])
        assert rows + rest == pytest.approx(event["count"], abs=1e-6), name


def milliseconds(nanoseconds):
    return nanoseconds / 1e6
