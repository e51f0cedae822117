"""With no options: causes whose waits look like idling, and idling that looks like them."""

import re

import pytest

pytestmark = [pytest.mark.alone("a thread that is queued for a CPU is not seen to wait")]
PLAIN = pytest.mark.no_sanitizer


def findings(summary, *kinds):
    return [each["text"] for each in summary["findings"] if each["kind"] in kinds]


def summarise(perftop, workload, case):
    return perftop.json("--summary", "--", workload("look_alikes"), case, 1500).summary


@pytest.mark.parametrize("case, kind, pattern", [
    ("epoll", "waiting", r"main waits for store to answer on 127\.0\.0\.1:\d+ .* save_index"),
    pytest.param("select", "waiting", "waits for store to answer on 127", marks=PLAIN),
    pytest.param("poll", "waiting", "waits for store to answer on @", marks=PLAIN),
    pytest.param("pair", "waiting", "waits for store to answer on a socket", marks=PLAIN),
    pytest.param("retry", "waiting", "again and again in open_with_retry", marks=PLAIN),
    pytest.param("sleeping-lock", "waiting", "again and again in acquire_flag", marks=PLAIN),
    pytest.param("stall-elsewhere", "stall", "ms in rotate_log", marks=PLAIN),
    pytest.param("stall-in-select", "stall", r"ms in pause_by_select \(sleep\)", marks=PLAIN),
])
def test_a_cause_is_named(perftop, workload, case, kind, pattern):
    summary = summarise(perftop, workload, case)
    assert any(re.search(pattern, text) for text in findings(summary, kind)), summary["findings"]


@PLAIN
@pytest.mark.parametrize("case", ["semaphore-pool", "timer", "idle-tcp", "idle-unix"])
def test_idling_is_not_blamed(perftop, workload, case):
    summary = summarise(perftop, workload, case)
    assert summary["waits"] and not findings(summary, "waiting", "stage", "stall", "blocked")


@PLAIN
def test_an_old_worker_behind_a_busy_holder_turns_waits_on(perftop, spawn, workload):
    target = spawn(workload("look_alikes"), "busy-holder", 60000)
    summary = perftop.json("--summary", "--duration", 1.2, "-p", target.pid).summary
    assert "holds book while it computes in rebuild" in findings(summary, "waiting")[0]
