"""--selftest: on this host, in the arm64 lab, and on the x86 lab's faulty and hybrid machines."""

import re
import resource
import shutil
from collections import namedtuple

import pytest

from harness.x86_lab import Boot, as_nobody

SOFTWARE = ["CPU time", "Page faults", "Context switches"]
SPLIT = "75/25 split"
COUNTERS = ["Counters: cycles", "Counters: instructions"]
EXACT = ["Instructions", "Multiplexing"]
MISSES = ["Predictable branch", "Random branch", "Small working set", "Huge working set"]
CHECKS = [*SOFTWARE, SPLIT, *COUNTERS, *EXACT, *MISSES]

# `measured` holds the reason of a check that is unavailable.
Row = namedtuple("Row", "name expected measured verdict")

DEAD = Boot("dead-counter", shift=4, commands={"selftest": as_nobody("perftop --selftest")})
HYBRID = Boot("alder-lake", shift=4, commands={
    "all cores": as_nobody("perftop --selftest"),
    "small cores": as_nobody("taskset 2 perftop --selftest"),
})


def rows_of(text):
    rows = []
    for line in text.splitlines():
        name, *cells = re.split(r"  +", line)
        if name in CHECKS and cells[0].startswith("unavailable: "):
            rows.append(Row(name, "", cells[0].partition(": ")[2], "unavailable"))
        elif name in CHECKS:
            rows.append(Row(name, *cells))
    return rows


def by_name(text):
    return {row.name: row for row in rows_of(text)}


def core_types(text):
    return re.split(r"^On cpu_(?:core|atom):$", text, flags=re.M)[1:]


def number(cell):
    return float(re.match(r"[\d,.]+", cell)[0].replace(",", ""))


def right_checks(text):
    return [row.name for row in rows_of(text) if row.verdict == "ok"]


def assert_right(text, names):
    assert set(names) <= set(right_checks(text)), text


@pytest.mark.both_users
def test_this_host(perftop, spawn, workload):
    """With a PMU, status 0 says that every hardware check that could run was right."""
    text = perftop.run("--selftest", env={"PERF_EVENTS": "no-such-event"}).stdout
    rows, right = rows_of(text), len(right_checks(text))
    assert list(by_name(text)) == CHECKS
    assert_right(text, [*SOFTWARE, SPLIT])
    assert by_name(text)["Page faults"].expected.startswith("1,000")
    assert text.endswith(f"{right} ok, 0 wrong, {len(rows) - right} unavailable\n")
    if spawn.run(workload("perf_probe"), "cycles", status=None).returncode == 0:
        assert_right(text, [*COUNTERS, "Instructions"])
    else:
        for row in rows[len(SOFTWARE) + 1:]:
            assert row.verdict == "unavailable" and "hardware counters" in row.measured, text


def test_a_stripped_program_finds_its_functions(perftop, spawn, workdir):
    spawn.run("strip", shutil.copy(perftop.path, workdir / "stripped"))
    assert_right(spawn.run(workdir / "stripped", "--selftest").stdout, [SPLIT])


@pytest.mark.no_perf_events
def test_denied_perf_events_get_the_usual_error(perftop, spawn, workload):
    def confined(*arguments):
        return spawn.run(workload("no_perf"), perftop.path, *arguments, status=125)

    result = confined("--selftest")
    assert "a seccomp filter blocks perf_event_open; " in result.stderr
    assert (result.stdout, result.stderr) == ("", confined("--", "true").stderr)


@pytest.mark.no_sanitizer("its runtime needs descriptors of its own")
def test_what_cannot_be_measured_is_no_pass(perftop):
    result = perftop.run("--selftest", limits={resource.RLIMIT_NOFILE: 5}, status=None)
    for name in [*SOFTWARE, SPLIT]:
        row = by_name(result.stdout)[name]
        assert row.verdict == "unavailable" and "ulimit" in row.measured, row
    assert result.returncode == (0 if right_checks(result.stdout) else 125)


def test_it_passes_in_the_arm64_lab(lab):
    text = lab.run("perftop --selftest", shift=4, paranoid=2, unprivileged=True).stdout
    rows = by_name(text)
    assert_right(text, [*SOFTWARE, SPLIT, *COUNTERS, *EXACT])
    assert "samples of cycles" in text
    assert [rows[name].measured for name in COUNTERS] == ["7 agree", "6 agree"]
    # Only the child's own few thousand instructions come on top of the loop's.
    extra = number(rows["Instructions"].measured) - number(rows["Instructions"].expected)
    assert 0 <= extra < 20_000
    assert {rows[name].verdict for name in MISSES} == {"unavailable"}


@pytest.mark.lab
def test_a_dead_counter_is_named():
    text = DEAD.result("selftest", status=3).stdout
    assert_right(text, SOFTWARE)
    for name in COUNTERS:
        assert by_name(text)[name][1:] == ("6 counters agree", "5 agree", "WRONG")
    assert "dead counter: number 6 of 6 counted 0 instructions" in text


@pytest.mark.lab
def test_each_core_type_is_checked():
    sections = core_types(HYBRID.result("all cores", status=3).stdout)
    assert [by_name(text)[COUNTERS[1]].measured for text in sections] == ["9 agree", "7 agree"]
    for text in sections:
        assert_right(text, [SPLIT, *COUNTERS])
        # The model counts at set rates whatever the code does, which must not pass for silicon.
        assert [by_name(text)[name].verdict for name in EXACT] == ["WRONG", "WRONG"]


@pytest.mark.lab
def test_it_keeps_to_the_cpus_that_it_was_given():
    big, small = core_types(HYBRID.result("small cores", status=3).stdout)
    assert {row.measured for row in rows_of(big)} == {"perftop may not run on these CPUs"}
    assert_right(small, [SPLIT, *COUNTERS])
