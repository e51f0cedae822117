"""--diff between two builds of one program."""

import csv
import re

import pytest

from harness import UNTHINNED
from harness.accounting import milliseconds
from harness.schema import validate


@pytest.mark.alone("both runs must lose the same share of their time to preemption")
def test_only_the_slower_function_changed(perftop, workload, task_clock):
    record = ("-b", *UNTHINNED, "--record")
    perftop.run(*record, "old.rec", "--", workload("two_costs", output="app-1.0"))
    perftop.run(*record, "new.rec", "--",
                workload("two_costs", "-DFACTOR=2", output="app-1.1"))

    diff, = perftop.json("--diff", "old.rec", "new.rec", "--top", 0).reports
    validate([diff])
    assert diff.symbol("changed")["change_percent"] == pytest.approx(100, abs=15)
    significant = [row["name"] for row in diff["symbols"]
                   if row["significant"] and row["module"] != "[kernel]"]
    assert significant == ["changed"]
    assert diff.symbol("steady")["change_percent"] == pytest.approx(0, abs=15)
    clock = diff.event("task-clock")
    assert milliseconds(clock["old"]) == task_clock(800)
    assert milliseconds(clock["new"]) == task_clock(1200)
    assert clock["change_percent"] == pytest.approx(100 * (clock["new"] / clock["old"] - 1),
                                                    abs=0.01)

    text = perftop.run("--diff", "old.rec", "new.rec").stdout
    assert re.search(r"changed +app-1\.1 .* \+\d+\.\d% +MORE", text)
    assert re.search(r"steady +app-1\.1 .* (within noise|same)", text)

    sheet = perftop.run("--diff", "old.rec", "new.rec", "--format", "csv").stdout
    values = {row["measure"].split(".")[0]: float(row["value"])
              for row in csv.DictReader(sheet.splitlines()) if row["name"] == "changed"}
    assert values == {name: diff.symbol("changed")[name]
                      for name in ("old", "new", "change_percent", "significant")}


def test_a_run_does_not_differ_from_itself(perftop, workload):
    perftop.run("-b", "--record", "run.rec", "--", workload("split"), 100)
    diff, = perftop.json("--diff", "run.rec", "run.rec").reports
    rows = [*diff["events"], *diff["metrics"], *diff["symbols"]]
    assert {row["change_percent"] for row in rows} <= {0, None}
    assert diff["symbols"] and not any(row["significant"] for row in rows)
