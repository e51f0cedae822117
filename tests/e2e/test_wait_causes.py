"""With no options, waits are followed to the holder, the slow stage or the peer."""

import pytest

pytestmark = [pytest.mark.both_users,
              pytest.mark.alone("a thread that is queued for a CPU is not seen to wait")]


def summarise(perftop, workload, case, seconds=1.2):
    return perftop.json("--summary", "--top", 0, "--", workload("held_up"), case, seconds).summary


def finding(summary, kind):
    found = [each for each in summary["findings"] if each["kind"] == kind]
    assert found, summary["findings"]
    return found[0]


def wait_in(summary, function, reason):
    return max((wait for wait in summary["waits"]
                if function in wait["stack"] and wait["reason"] == reason), key=lambda w: w["ns"])


def test_a_mutex_leads_to_its_holder(perftop, workload):
    summary = summarise(perftop, workload, "mutex")
    reading = finding(summary, "waiting")
    assert reading["text"].startswith("flusher holds table_lock while it sleeps in flush_table; ")
    assert "wait for it in lookup" in reading["text"]
    assert reading["tid"] == summary.thread("flusher")["tid"]
    assert reading["function"] == "flush_table"
    wait = wait_in(summary, "lookup", "futex")
    assert wait["object"] == "table_lock"
    assert wait["woken_by"]["name"] in ("flusher", "worker-1", "worker-2")
    assert wait_in(summary, "await_tick", "sleep")["woken_by"] is None


@pytest.mark.parametrize("case, kind, words", [
    ("rwlock", "waiting", ["indexer holds the lock at 0x", "searcher waits for it in search"]),
    ("flock", "waiting", ["holder holds the lock on ", ".lock while it sleeps in flush_table"]),
    ("queues", "stage", ["enrich limits the pipeline: it mostly sleeps in geo_lookup"]),
    ("pipe", "stage", ["drain limits the pipeline: it mostly sleeps in geo_lookup; feed waits"]),
    ("slow-server", "waiting", ["client waits for store to answer on store.sock", "flush_table"]),
])
def test_a_planted_cause_is_named(perftop, workload, case, kind, words):
    text = finding(summarise(perftop, workload, case), kind)["text"]
    assert all(part in text for part in words), text


def test_a_rare_long_wait_is_a_stall(perftop, workload):
    summary = summarise(perftop, workload, "stall", 1.5)
    assert finding(summary, "stall")["function"] == "backend_call"
    assert wait_in(summary, "backend_call", "sleep")["max_ns"] >= 200e6


@pytest.mark.parametrize("case", ["idle-pool", "idle-server"])
def test_waiting_for_work_is_never_blamed(perftop, workload, case):
    summary = summarise(perftop, workload, case)
    assert any(wait["object"] for wait in summary["waits"])
    assert not {each["kind"] for each in summary["findings"]} & {"waiting", "stage"}
