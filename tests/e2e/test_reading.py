"""The plain reading names each of the demo's troubles."""

import pytest

from harness import ROOT


def read(perftop, workload, role, *options):
    demo = workload(*sorted((ROOT / "contrib/demo").glob("*.c")),
                    output="perftop-demo")
    return perftop.json("--summary", "--duration", 1.5, *options, "--", demo, role).summary


@pytest.mark.both_users
@pytest.mark.parametrize("role, kinds, place", [
    ("parser", ["cpu"], "in checksum"),
    ("classifier", ["cpu", "branch_misses"], "in classify_packets"),
    ("renderer", ["page_faults"], "page faults a second"),
    ("logger", ["kernel"], "in the kernel"),
])
def test_a_busy_thread_is_named_for_its_trouble(perftop, workload, role, kinds, place):
    summary = read(perftop, workload, role, "-g")
    # On a busy machine the wait for a CPU leads, and rightly.
    reading, = (finding for finding in summary["findings"] if finding["kind"] in kinds)
    assert reading["tid"] == summary.thread(role)["tid"]
    assert place in reading["text"] and reading["next"], reading
    if role == "logger" and not summary["sampling"]["user_only"]:
        assert reading["text"].endswith(", under write")


@pytest.mark.alone("the reading weighs time blocked against time queued")
@pytest.mark.root
def test_a_convoy_is_named_and_the_sleeping_main_thread_is_not(perftop, workload):
    summary = read(perftop, workload, "worker", "--off-cpu")
    blocked = [reading["text"] for reading in summary["thread_readings"]
               if reading["kind"] == "blocked"]
    assert blocked
    assert all(text.startswith("worker-") and text.endswith("in take_lock (futex)")
               for text in blocked)
