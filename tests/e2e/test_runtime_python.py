"""Python's own functions, with no flags. $PERFTOP_TEST_PYTHON chooses the interpreter."""

import os
import re
import shutil
import subprocess
from collections import Counter

import pytest

from harness import UNTHINNED, attaching
from harness.workloads import source_of

PYTHON = os.environ.get("PERFTOP_TEST_PYTHON", "/usr/bin/python3")
# Some 3000 samples a case: four standard deviations of a 75% share are then 3.2 points.
HZ = 4000
DENSE = ("-F", HZ, *UNTHINNED)
SECONDS = 0.8
slow_build = pytest.mark.no_sanitizer("samples must be read before the interpreter moves on")


@pytest.fixture
def script(workdir):
    return shutil.copy(source_of("python_cases.py"), workdir)


def folded(perftop, *command, hz=HZ):
    """Each stack's weight, without the thread's name."""
    stacks = Counter()
    result = perftop.run("--format", "folded", "-F", hz, *UNTHINNED, "--", *command)
    for line in result.stdout.splitlines():
        frames, weight = line.rsplit(" ", 1)
        stacks[frames.partition(";")[2]] += int(weight)
    return stacks


def percent(stacks, part, whole):
    """Of the stacks that match `whole`, those that match `part`."""
    chosen = {stack: weight for stack, weight in stacks.items() if re.search(whole, stack)}
    assert chosen, stacks.most_common(5)
    return 100 * sum(w for s, w in chosen.items() if re.search(part, s)) / sum(chosen.values())


def assert_split(summary):
    heavy, light = summary.symbol("heavy"), summary.symbol("light")
    both = heavy["self_percent"] + light["self_percent"]
    assert both > 50
    assert 100 * heavy["self_percent"] / both == pytest.approx(75, abs=4)


@pytest.mark.both_users
def test_a_launched_program_shows_its_own_functions(perftop, script):
    # Through a shell, so that perftop learns of the interpreter only when it is mapped.
    summary = perftop.json("--summary", *DENSE, "--", "sh", "-c", 'sleep 0.1; "$@"; true', "sh",
                           PYTHON, script, "split", SECONDS).summary
    assert_split(summary)
    # The sampler is replaced once Python is mapped, and `sleep` had the old one.
    assert not any("unsampled" in notice for notice in summary["notices"])
    heavy = summary.symbol("heavy")
    defined = source_of("python_cases.py").read_text().split("def heavy")[0].count("\n") + 1
    assert (heavy["file"], heavy["line"], heavy["language"]) == (script, defined, "python")


@slow_build
@pytest.mark.both_users
def test_an_attached_program_shows_its_own_functions(perftop, spawn, script):
    target = attaching.start_gated(spawn, PYTHON, script, "split", SECONDS)
    if spawn.run("sh", "-c", f": </proc/{target.pid}/mem", status=None).returncode:
        pytest.skip("this user may not read the memory of a process that it did not start")
    watcher = attaching.attach(perftop, *DENSE, "-p", target.pid)
    attaching.run_to_done(target, watcher)
    assert_split(attaching.stop(watcher).summary)


@slow_build
@pytest.mark.parametrize("case, heavy, light", [
    ("alternate", "alternate;split;first;heavy", "alternate;split;second;light"),
    ("generators", "generators;produce;heavy", "generators;light"),
    ("coroutines", "first_task;first;heavy", "second_task;second;light"),
    ("deep", "main;repeat;(deep;){101}split;first;heavy", "(deep;){101}split;second;light"),
    ("forked", "forked;repeat;split;first;heavy", "forked;repeat;split;second;light")],
    ids=lambda value: value if value.isalpha() else "")
def test_functions_stand_under_their_right_callers(perftop, script, case, heavy, light):
    # At that rate, reading very deep stacks falls behind, and ends after the program has.
    slower = 4 if case == "deep" else 1
    stacks = folded(perftop, PYTHON, script, case, slower * SECONDS, hz=HZ // slower)
    assert percent(stacks, "heavy", "heavy|light") == pytest.approx(75, abs=4)
    # A mark may stand for callers that had returned, but no wrong caller may.
    assert percent(stacks, f"{heavy}|{light}|unverified|truncated", "heavy|light") > 99
    assert percent(stacks, f"{heavy}|{light}", "heavy|light") > 50


@slow_build
def test_an_extension_stands_under_its_python_caller(perftop, script):
    stacks = folded(perftop, PYTHON, script, "extension", SECONDS)
    assert percent(stacks, "hash_second;", "(?i)md5") > 95
    assert percent(stacks, "hash_(first|second);", "(?i)extension;.*(sha512|md5|libcrypto)") > 95
    assert percent(stacks, "extension;", "(?i)sha512|md5|libcrypto") > 80


@slow_build
def test_waits_have_python_stacks(perftop, script):
    waits = perftop.json("--summary", "--off-cpu", "--", PYTHON, script, "sleeps", 0.6).summary
    slept = Counter()
    for wait in waits["waits"]:
        slept.update({name: wait["ns"] for name in ("fetch", "store") if name in wait["stack"]})
    assert slept["fetch"] > slept["store"] > 0


@slow_build
@pytest.mark.root
@pytest.mark.parametrize("awaiting", [
    "worker = threading.Thread(target=poll); worker.start(); worker.join()",
    "concurrent.futures.ThreadPoolExecutor(1).submit(poll).result()"], ids=["join", "future"])
def test_a_lone_worker_that_polls_is_named_while_it_is_awaited(perftop, spawn, awaiting):
    target = spawn(PYTHON, "-c", "import concurrent.futures, threading, time\n"
                   "def poll():\n    print('ready', flush=True)\n"
                   "    while True: time.sleep(0.005)\n" + awaiting)
    target.wait_for("ready")
    reading = perftop.json("--summary", "--duration", 1.5, "-p", target.pid).summary["reading"]
    assert (reading["kind"], reading["function"]) == ("blocked", "poll")


@slow_build
def test_the_reading_knows_the_gil_and_takes_no_join_for_a_lock(perftop, script):
    summary = perftop.json("--summary", "--off-cpu", "--", PYTHON, script, "split", 1, 4).summary
    [gil] = [finding for finding in summary["findings"] if finding["kind"] == "gil"]
    assert "hold it in turn, mostly in heavy" in gil["text"]
    assert not [finding for finding in summary["findings"] if "lock" in finding["text"].split()]


@slow_build
def test_native_only_shows_the_interpreter(perftop, script):
    summary = perftop.json("--summary", "--top", 0, "--native-only", "--",
                           PYTHON, script, "split", 0.2).summary
    assert summary.symbol("_PyEval_EvalFrameDefault")["self_percent"] > 0
    assert not [row for row in summary["symbols"] if row["language"] == "python"]


@slow_build
@pytest.mark.parametrize("flag", ["perf", "perf_jit"])
def test_trampolines_keep_the_names_that_python_gives_them(perftop, script, flag):
    least = (3, 12) if flag == "perf" else (3, 13)
    too_old = f"import sys; sys.exit(sys.version_info < {least})"
    if subprocess.run([PYTHON, "-c", too_old]).returncode:
        pytest.skip(f"this Python has no -X {flag}")
    stacks = folded(perftop, "sh", "-c", '"$@" & wait; rm -f /tmp/perf-$!.map /tmp/jit-$!.dump',
                    "sh", PYTHON, "-X", flag, script, "split", 0.4)
    assert percent(stacks, "py::split:[^;]*;py::first:[^;]*;py::heavy:", "heavy") > 90


@slow_build
def test_annotation_shows_the_hot_line(perftop, tmux, script):
    tmux.start(perftop.path, "-d", 0.2, "--", PYTHON, script, "split", 60, size=(100, 24))
    tmux.wait_for(re.compile(r"[5-8]\d\.\d%.* heavy"))
    tmux.keys("a")
    screen = tmux.wait_for(re.compile(r"[5-9]\d\.\d%.*python_cases\.py:\d+ +total \+= i \* i"))
    assert "def heavy" in screen and "def light" not in screen


@slow_build
@pytest.mark.parametrize("case", ["locked", "split"])
def test_a_shell_script_is_not_blamed_for_its_childs_threads(perftop, script, case):
    summary = perftop.json("--summary", "--off-cpu", "--", "sh", "-c", '"$@"; true', "sh",
                           PYTHON, script, case, 1.2, 3).summary
    texts = [finding["text"] for finding in summary["findings"]]
    assert any("the GIL" in text or "in locked" in text for text in texts), texts
    assert not any("waits for its child" in text for text in texts), texts
