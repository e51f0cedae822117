"""Every view and key of the dashboard, on a real program: keys in, screen out."""

import math
import os
import re

import pytest

from harness import UNTHINNED, wait_until
from harness.screen import above, click, near, row

SPINNER, TOUCHER = r"\d+ +spinner", r"\d+ +toucher"
SOME_RATE = r" [1-9][\d.]*k?/s"


@pytest.fixture
def watch(tmux, perftop, spawn, workload):
    """Starts the dashboard on the trio workload."""
    target = spawn(workload("trio"))

    def start(*options, size=(120, 40), until="heavy"):
        tmux.start(perftop.path, "-d", "0.2", *options, "-p", target.pid, size=size)
        tmux.wait_for(until)
        tmux.wait_for("toucher")
        return target

    return start


def clock(screen):
    minutes, seconds = re.search(r"(\d+):(\d\d)  (interval|total)", screen).group(1, 2)
    return 60 * int(minutes) + int(seconds)


def seconds_left_out(screen):
    """How much of the run the totals do not cover. NaN while they are not shown."""
    total = re.search(r"total of ([\d.]+)s", screen)
    return clock(screen) - float(total[1]) if total else math.nan


@pytest.mark.quick
@pytest.mark.both_users
@pytest.mark.parametrize("size", [(80, 24), (200, 60)], ids=str)
def test_overview_says_where_the_time_goes(watch, tmux, size):
    target = watch(size=size)
    tmux.wait_for(near("heavy", 72))
    tmux.wait_for(row(r"CPU [\d.]+%", r"user \d+", r"kernel \d+"))
    screen = tmux.wait_for(row(TOUCHER, r" [1-9][\d.]*k?\W*\n"))
    assert f"pid {target.pid}" in screen
    assert above(SPINNER, TOUCHER).search(screen)
    assert "a?[2J?漢)" in screen
    assert re.search(r"IPC \S*\d", screen) or re.search(r"no hardware counters|\d notices", screen)
    tmux.keys("q")
    assert tmux.wait_for_exit() == 0
    assert target.poll() is None


def test_enter_narrows_to_a_thread_and_escape_widens(watch, tmux):
    watch()
    tmux.keys("<", "<")  # by name, an order that load cannot change
    tmux.wait_for(above("THREAD▴", TOUCHER))
    tmux.keys("Home", "j", "j", "Enter")  # the last row may be that of short-lived threads
    tmux.wait_for("Functions in toucher")
    tmux.wait_for_absence("heavy")
    tmux.keys("k")
    tmux.wait_for("Functions in spinner")
    tmux.wait_for(near("heavy", 75))
    tmux.keys("Escape")
    tmux.wait_for_absence("Functions in")


def test_sort_filter_idle_and_processes(watch, tmux):
    watch()
    tmux.keys("2", "R")
    tmux.wait_for(above(TOUCHER, SPINNER))
    tmux.keys("<", "<")
    tmux.wait_for(row("THREAD▴"))
    tmux.keys(">", ">", "i")
    tmux.wait_for("2 of 3, idle hidden")
    tmux.type("i/TOUCH\r")
    assert not re.search(SPINNER, tmux.wait_for("1 of 3"))
    tmux.keys("Escape")
    tmux.wait_for(row(SPINNER))
    tmux.keys("H")
    tmux.wait_for("PROCESS")
    tmux.keys("Enter")
    tmux.wait_for("Threads of a?")
    tmux.keys("I")
    tmux.wait_for(row("Threads +3"))


def test_functions_filter_and_group_by_module(watch, tmux):
    watch()
    tmux.type("3/ligh\r")
    assert "heavy" not in tmux.wait_for("Functions /ligh")
    tmux.wait_for(near("light", 24))
    tmux.keys("Escape")
    tmux.wait_for("heavy")
    tmux.keys("o")
    tmux.wait_for(row(r"([7-9]\d|100)\.\d%", "/trio"))
    tmux.keys("Enter")
    tmux.wait_for(above("Functions of trio", "heavy"))


def test_events_come_and_go(watch, tmux):
    watch()
    tmux.type("8+minor-faults\r")
    tmux.wait_for(row("minor-faults", SOME_RATE))
    tmux.type("+page-fualts\r")
    tmux.wait_for(row("page-fualts", "page-faults"))
    tmux.type("-minor\r")
    tmux.wait_for_absence("minor-faults")
    tmux.type("emajor-f")
    tmux.wait_for(row("major-faults", "software", "yes"))
    tmux.keys("Enter")
    tmux.wait_for(row("major-faults", r" 0/s"))
    tmux.type("mos\r")
    tmux.wait_for(row("faults_per_second", SOME_RATE))


def test_sampled_event_and_function_columns(watch, tmux):
    watch()
    tmux.type("3Cpage-faults\r")
    tmux.wait_for(row("✓ +page-faults"))
    tmux.keys("Escape")
    tmux.wait_for(row("SELF", "FAULTS", "FUNCTION"))
    tmux.type("spage-faults\r")
    tmux.wait_for(near("touch", 100))


def test_call_graphs_turn_on_with_one_key(watch, tmux):
    watch()
    tmux.keys("4")
    tmux.wait_for("Press g")
    tmux.keys("g")
    tmux.wait_for(above("▾ crunch", "heavy"))
    tmux.keys("v")
    tmux.wait_for(row("▸ heavy"))
    tmux.keys("c")
    tmux.wait_for(above("Callers of heavy", r"100\.0%.* crunch"))
    tmux.keys("Enter")
    tmux.wait_for("Callees of crunch")
    tmux.wait_for(near("light", 25))


def test_flame_graph(watch, tmux):
    watch("-g", size=(90, 30))
    tmux.keys("5")
    tmux.wait_for(row("self  heavy"))
    tmux.keys("Right")
    tmux.wait_for(row("self  light"))
    tmux.keys("Down")
    tmux.wait_for(row("self  crunch"))
    click(tmux, "heavy")
    assert "light" not in tmux.wait_for("zoomed")
    tmux.keys("Escape")
    tmux.wait_for("light")
    tmux.type("/light\rn")
    tmux.wait_for(row(r"[23]\d\.\d% matches"))
    tmux.wait_for(row("self  light"))


def test_annotate_opens_at_the_hottest_line(watch, tmux):
    watch(size=(120, 24))
    tmux.wait_for(near("heavy", 72))
    tmux.keys("a")
    tmux.wait_for(above("mul ", r"\d% .* [0-9a-f]{3,}  [a-z]+"))
    tmux.keys("v")
    screen = tmux.wait_for_absence("mul")
    assert row(r"\d%", r"trio\.c:\d+", r"spin\(3 \* rounds\)").search(screen)
    tmux.keys("Escape")
    tmux.wait_for("Functions ─")


@pytest.mark.root
def test_waits_turn_on_with_one_key(watch, tmux):
    watch()
    tmux.keys("6")
    tmux.wait_for("Press w")
    tmux.keys("w")
    tmux.wait_for(row("sleep", "toucher", "nap"))
    tmux.wait_for(row("toucher", "▁▁▁"))
    tmux.keys("4", "x")
    tmux.wait_for(above("s waited", "nap"))


def test_data_turns_on_with_one_key(watch, tmux):
    watch()
    tmux.keys("7")
    tmux.wait_for("Press D")
    tmux.keys("Enter")
    tmux.wait_for(row(r"\d%", "global", "arena", "touch"))
    tmux.keys("Enter")
    tmux.wait_for(above("Data by page", "000 +arena"))


def test_time_keys(watch, tmux):
    watch()
    tmux.wait_for(lambda screen: clock(screen) >= 1)
    tmux.keys("Space")
    frozen = tmux.wait_for("frozen")
    tmux.keys("t", "t", "C-l")
    tmux.wait_for(lambda screen: screen == frozen)
    tmux.keys("Space", "[", "[", "[")
    tmux.wait_for(row(r"\d:(0[2-9]|[1-5]\d) ago"))
    tmux.keys("Space", "b")
    tmux.wait_for(above(r"baseline \d:", "CHANGE"))
    tmux.keys("B", "t")
    tmux.wait_for(lambda screen: seconds_left_out(screen) < 1)
    tmux.keys("z")
    tmux.wait_for(lambda screen: seconds_left_out(screen) > 1)
    tmux.type("td0.1\r")
    tmux.wait_for("interval 0.1s")
    tmux.keys("p")
    tmux.wait_for(row("perftop", "paused"))
    tmux.keys("p")
    tmux.wait_for_absence(row("perftop", "paused"))


def test_help_explains_keys_and_metrics(watch, tmux):
    watch(size=(80, 24))
    for key in ("?", "h", "F1"):
        tmux.keys(key)
        tmux.wait_for(row("Tab", "next pane"))
        tmux.keys("q")
        tmux.wait_for_absence("next pane")
    tmux.keys("?", "End")
    tmux.wait_for("multiplex ratio")


@pytest.mark.no_sanitizer
def test_unknown_escape_sequences_are_not_keys(watch, tmux):
    watch(size=(80, 24))
    tmux.keys("3")
    tmux.wait_for_absence("THREAD")
    tmux.type("\033[1;5q\033[?2026;2$y\033]11;rgb:2/4/8\033\\\033P1$r0 q\033\\t")
    assert row("SELF", "FUNCTION").search(screen := tmux.wait_for("total of"))
    assert "THREAD" not in screen and "frozen" not in screen and " ago " not in screen


def test_mouse_switches_sorts_selects_and_scrolls(watch, tmux):
    watch(size=(90, 30))
    click(tmux, "2 Threads")
    tmux.wait_for("What limits")
    click(tmux, "CPU%")
    tmux.wait_for(above(TOUCHER, SPINNER))
    click(tmux, TOUCHER)
    tmux.wait_for("toucher (/")
    click(tmux, TOUCHER, button=65)
    tmux.wait_for_absence("toucher (/")
    click(tmux, "q quit")
    assert tmux.wait_for_exit() == 0


def test_snapshot_and_settings_are_saved(watch, tmux, workdir):
    watch()
    tmux.keys("P")
    wait_until(lambda: any("heavy" in path.read_text() for path in workdir.glob("perftop*.txt")))
    tmux.type("Ctid ")
    tmux.keys("Escape")
    tmux.wait_for_absence("Thread columns")
    tmux.keys("R", "i", "T", "W")
    tmux.wait_for(".config/perftop")
    tmux.keys("q")
    tmux.wait_for_exit()
    watch(until="idle hidden")
    assert " TID " not in tmux.wait_for(row("▴CPU%"))


def test_replay_shows_a_recording_and_refuses_changes(tmux, perftop, spawn, workload):
    spawn.run(perftop.path, "--record", "run.perftop", "-g", "-d", "0.1", *UNTHINNED,
              "--", workload("split"), 600)
    tmux.start(perftop.path, "--replay", "run.perftop")
    tmux.wait_for("exited with status 0")
    tmux.wait_for(near("heavy", 75))
    tmux.keys("g")
    tmux.wait_for("cannot change")
    tmux.keys("[", "[", "5")
    tmux.wait_for(above("ago", "▏heavy"))


def test_picker_searches_and_attaches(tmux, perftop, spawn, workload):
    target = spawn(workload("trio"))
    tmux.start(perftop.path)
    tmux.wait_for("Pick a process")
    tmux.type(str(target.pid))
    tmux.wait_for(above("COMMAND", f"{target.pid} .*trio"))
    tmux.wait_for(f"Search: {target.pid}")
    tmux.keys("Enter")
    tmux.wait_for(above(f"pid {target.pid}", "heavy"))


def test_replay_steps_back_past_its_history(tmux, perftop, spawn, workload):
    """With so many threads, the snapshots outgrow the memory that a replay keeps them in."""
    target = spawn(workload("many_threads"), 2000, 1)
    wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) > 2000)
    spawn.run(perftop.path, "--record", "run.perftop", "-d", "0.01", "-n", 250, "-p", target.pid)
    tmux.start(perftop.path, "--replay", "run.perftop")
    tmux.wait_for("run ended")
    tmux.type("[" * 255)
    assert clock(tmux.wait_for("This is the oldest interval")) <= 1
    tmux.type("]" * 255)
    tmux.wait_for_absence(" ago ")
