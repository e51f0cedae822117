"""Memory that grows is named, with the code that first touched it; other memory is not."""

import csv
import io

import pytest

from harness import wait_until
from test_listen import get, serve

RATE = 20e6


def growth(summary):
    return [found for found in summary["findings"] if found["kind"] == "memory_growth"]


@pytest.mark.alone("sizes are looked at by the clock")
@pytest.mark.both_users
def test_a_leak_is_named_with_no_flags_and_in_a_replay(perftop, workload):
    summary = perftop.json("--summary", "--record", "leak.rec", "--",
                           workload("growing"), "leak").summary
    found, = growth(summary)
    assert found["function"] == "keep_blocks" and "first touched in" in found["text"]
    assert "memory" in summary["automatic"]
    memory = summary["memory"]
    assert memory["growth_bytes_per_second"] == pytest.approx(RATE, rel=0.2)
    retained = sum(row["bytes"] for row in memory["retained"] if "keep_blocks" in row["stack"])
    assert memory["resident_bytes"] / 4 < retained < memory["resident_bytes"] * 1.5

    assert perftop.json("--summary", "--replay", "leak.rec").summary["memory"] == memory

    def replay(name):
        return perftop.run("--summary", "--replay", "leak.rec", "--format", name).stdout

    assert "not who allocated" in replay("text") and "keep_blocks < main" in replay("text")
    rows = list(csv.DictReader(io.StringIO(replay("csv"))))
    assert [float(row["value"]) for row in rows
            if row["scope"] == "retained" and row["measure"] == "bytes"] == [
        row["bytes"] for row in memory["retained"]]


@pytest.mark.alone("sizes are looked at by the clock")
def test_a_child_whose_pages_move_is_named(perftop, workload):
    summary = perftop.json("--summary", "--memory", "--", "sh", "-c", '"$0" mremap 2200; true',
                           workload("growing")).summary
    found, = growth(summary)
    assert found["function"] == "extend_buffer" and "memory of growing" in found["text"]
    assert "memory" not in summary["automatic"]


@pytest.mark.alone("sizes are looked at by the clock")
def test_growth_without_faults_blames_nobody(perftop, workload):
    found, = growth(perftop.json("--summary", "--", workload("growing"), "populate", 3500).summary)
    assert found["function"] is None and "MAP_POPULATE" in found["unseen"]


@pytest.mark.parametrize("way", ["sawtooth", "busy"])
def test_memory_that_is_not_the_trouble_does_not_lead(perftop, workload, way):
    summary = perftop.json("--summary", "--", workload("growing"), way, 2200).summary
    assert (summary["reading"] or {}).get("kind") != "memory_growth"
    assert all("as it works" in found["text"] and way == "busy" for found in growth(summary))


@pytest.mark.alone("sizes are looked at by the clock")
def test_the_screen_has_the_reading_and_the_view(perftop, workload, tmux):
    tmux.start(perftop.path, "--", workload("growing"), "leak", 20000, size=(80, 24))
    tmux.wait_for("keep_blocks;")
    tmux.keys("(")
    tmux.wait_for("keep_blocks < main")
    tmux.wait_for("growing steadily")


@pytest.mark.alone("sizes are looked at by the clock")
def test_prometheus_has_the_growth_of_an_attached_leak(perftop, spawn, workload):
    watcher = serve(perftop, spawn(workload("growing"), "leak", 20000))
    wait_until(lambda: 'perftop_retained_bytes{function="keep_blocks"}' in get(watcher.port)[1])
    assert "perftop_memory_growth_bytes_per_second " in get(watcher.port)[1]
