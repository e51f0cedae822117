"""Hardware samplers in the labs: their periods, short threads, and precision."""

import pytest

from harness.x86_lab import Boot, as_nobody

pytestmark = pytest.mark.lab

JSON = "perftop --format json"
# The lab's busy CPUs take turns, which would delay the overflows of one of them.
ALONE = f"taskset 1 {JSON}"
# Reading the kernel's symbols would be most of the guest's work.
NO_SYMBOLS = "mount --bind /dev/null /proc/kallsyms"
PHASES = "./phases alpha:150 beta:50"
# The second thread inherits its sampler before the first interval shows how rare the event is.
SLOW_WORKER = "./phases sleep:1:instructions=200 + alpha:1:instructions=200 alpha:750"
SKYLAKE = Boot("skylake", workloads=["brief_threads"], commands={
    "prepare": NO_SYMBOLS,
    "roomy": f"{ALONE} -e cycles,instructions -- {PHASES}",
    "nobody": as_nobody(f"{ALONE} -g -e cycles,instructions -- {PHASES}"),
    "text": f"perftop --summary -e cycles -- {PHASES}",
    "full": f"{ALONE} -- {PHASES}",
    "faster": f"{ALONE} -e cycles -F 4000 -- {PHASES}",
    "period": f"{ALONE} -e cycles -c 500000 -- {PHASES}",
    "first thread": f"{ALONE} -d 0.1 -s instructions -- ./phases alpha:750:instructions=200",
    "worker": f"{ALONE} -d 0.1 -s instructions -- {SLOW_WORKER}",
    # Waits would be turned on, and the samplers have a gap while their rings are replaced.
    "unguessed": f"{ALONE} -d 0.1 --no-auto -s cache-misses -- ./brief_threads 120 300000",
    "modes": f"{ALONE} -d 0.1 -- ./phases -r 6 alpha:30 kernel:10",
})


def kernel_percent(summary):
    metrics = summary["metrics"]
    return 100 * metrics["kernel_percent"] / metrics["cpu_percent"]


def samples_a_second(report):
    return report["sampling"]["samples"] / (report.count("task-clock") / 1e9)


def true_samples(run, period):
    return run.truth("phases")["cycles"] / period


def assert_shares_are_doubted(summary):
    """About a fifth of the time goes unsampled too, so either notice is true."""
    assert any("at the same places in each" in text or "end before they are sampled" in text
               for text in summary["notices"])
    assert summary["reading"] is None or "time in" not in summary["reading"]["text"]


def assert_shares_are_trusted(summary):
    assert not any("sample more often, as with -F" in text for text in summary["notices"])
    assert summary.symbol("work")["self_percent"] > 90


def test_brief_threads_and_children_read_right(lab):
    brief = lab.workload("brief_threads")
    summaries = lab.run(f"""
        {NO_SYMBOLS}
        {JSON} --summary -- {brief} 300 300000
        {JSON} --summary -- {brief} 40 2000000 1
        {JSON} --summary -- {brief} 1000 100000
        {JSON} --summary -- {brief} 100 400000
        {JSON} --summary -F 9999 -- {brief} 40 400000""").summaries
    for summary in summaries[:2]:
        assert kernel_percent(summary) < 20
        assert summary["symbols"][0]["name"] == "work"
        assert summary["symbols"][0]["self_percent"] > 80
    for summary in summaries:
        assert summary["reading"] is None or "in the kernel" not in summary["reading"]["text"]
    # The threads end within a period of instructions, which must not read as none.
    assert summaries[0].symbol("work")["counts"]["instructions"] is None
    # These live less than a period.
    assert kernel_percent(summaries[2]) < 45
    assert any("end before they are sampled" in text for text in summaries[2]["notices"])
    # These live just over two periods, so that every second sample can be of an exit.
    assert_shares_are_doubted(summaries[3])
    assert_shares_are_trusted(summaries[4])


@pytest.mark.parametrize("name, period", [("roomy", 1e6), ("faster", 25e4), ("period", 5e5)])
def test_the_rate_is_the_one_asked_for(name, period):
    run = SKYLAKE[name]
    assert run.summary["sampling"]["samples"] == pytest.approx(true_samples(run, period), rel=0.08)


@pytest.mark.parametrize("name", ["first thread", "worker", "unguessed"])
def test_the_period_follows_the_counts(name):
    run = SKYLAKE[name]
    assert samples_a_second(run.intervals[5]) == pytest.approx(999, rel=0.25)


def test_a_sampler_that_is_opened_again_keeps_the_count():
    run = SKYLAKE["worker"]
    assert run.summary.count("instructions") == pytest.approx(
        run.truth("phases*")["instructions"], rel=0.02)


def test_the_split_is_true():
    run = SKYLAKE["modes"]
    truth = 100 * run.truth("phases", mode="kernel")["cycles"] / run.truth("phases")["cycles"]
    assert kernel_percent(run.summary) == pytest.approx(truth, abs=4)


@pytest.mark.parametrize("name", ["roomy", "nobody"])
def test_samples_are_precise_where_a_counter_is_free(name):
    summary = SKYLAKE[name].summary
    assert summary["sampling"]["precision"] == 2
    assert summary.symbol("phase_alpha")["self_percent"] == pytest.approx(75, abs=5)
    assert "samples of cycles, precise" in SKYLAKE["text"].stdout


def test_precision_takes_no_counter_from_other_events():
    summary = SKYLAKE["full"].summary
    assert summary["sampling"]["precision"] == 0
    assert all(event["coverage"] > 0.95 for event in summary["events"])
    assert any("would take a counter" in text for text in summary["notices"])
