"""The dashboard on odd terminals, and the terminal of a program that it launches."""

import os
import pty
import re
import signal

import pytest

from harness import UNTHINNED, wait_until
from harness.screen import near, row

COLOUR = re.compile(r"\x1b\[(\d+;)*[349][0-8][;m]")


@pytest.fixture
def target(spawn, workload):
    return spawn(workload("trio"))


def wakeups(pid):
    with open(f"/proc/{pid}/status", encoding="ascii") as status:
        return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status.read(), re.MULTILINE)[1])


@pytest.mark.parametrize("env, options, coloured, ascii_only", [
    ({}, [], True, False),
    ({"TERM": "screen"}, [], True, False),
    ({"LANG": "C"}, [], True, True),
    ({"LC_NUMERIC": "de_DE.UTF-8"}, [], True, False),
    ({"NO_COLOR": "1"}, [], False, False),
    ({"NO_COLOR": "1"}, ["--color", "always"], True, False),
    ({}, ["--color", "never"], False, False),
    ({"TERM": "vt100", "LANG": "C"}, [], False, True),
], ids=str)
def test_readable_on(tmux, perftop, target, env, options, coloured, ascii_only):
    tmux.start(perftop.path, *options, "-p", target.pid, size=(80, 24), env=env)
    screen = tmux.wait_for(row(r"\d\.\d%", "heavy", "trio"))
    assert screen.isascii() == ascii_only
    assert bool(COLOUR.search(tmux.capture(colors=True))) == coloured


def test_survives_one_by_one(tmux, perftop, target):
    tmux.start(perftop.path, "-g", "-d", "0.05", "-p", target.pid)
    tmux.wait_for("heavy")
    for size in ((1, 1), (3, 2), (12, 50), (250, 4)):
        tmux.resize(*size)
        tmux.type("2345678?qe")
        tmux.keys("Escape")
    tmux.resize(120, 40)
    tmux.wait_for("q quit")
    tmux.keys("1")
    screen = tmux.wait_for(row("heavy", "│$(?m:$)".replace("$(?m:$)", "\n")))
    assert max(map(len, screen.splitlines())) == 120


def test_exits_when_the_terminal_closes_with_sighup_ignored(perftop, spawn, target):
    near_end, far_end = pty.openpty()
    viewer = spawn(perftop.path, "-p", target.pid, stdin=far_end, stdout=far_end,
                   preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    os.close(far_end)
    shown = b""
    while b"heavy" not in shown:
        shown += os.read(near_end, 1 << 16)
    os.close(near_end)
    viewer.finish(status=0)


def test_terminal_is_restored_around_a_stop_and_after_quitting(tmux, perftop, target):
    tmux.shell()
    tmux.type(f"stty -g >before; {perftop.path} -p {target.pid}\r")
    tmux.wait_for("heavy")
    tmux.keys("C-z")
    tmux.wait_for("Stopped")
    assert tmux.property("alternate_on") == "0"
    tmux.type("fg; stty -g | cmp - before && echo same$?\r")
    tmux.wait_for("heavy")
    tmux.keys("2")
    tmux.wait_for("What limits")
    tmux.keys("q")
    tmux.wait_for("same0")
    assert [tmux.property(name) for name in ("alternate_on", "cursor_flag", "mouse_any_flag")] \
        == ["0", "1", "0"]


def test_final_figures_stay_and_cost_nothing(tmux, perftop, workload):
    tmux.start(perftop.path, *UNTHINNED, "--", workload("split"), 500)
    assert "total of" in tmux.wait_for("exited with status 0")
    tmux.wait_for(near("heavy", 75))
    counts = [-1]

    def asleep():
        counts.append(wakeups(tmux.pid()))
        return counts[-10:] == [counts[-1]] * 10

    wait_until(asleep)
    tmux.keys("9")
    assert "type to the program" not in tmux.wait_for("Output ─")
    tmux.keys("q")
    assert tmux.wait_for_exit() == 0


def test_program_output_stays_in_its_pane(tmux, perftop):
    script = r"printf '\033[2J\033[1;1Hwi%s\033]0;title\a' ped; read line; echo got $line; exit 7"
    tmux.start(perftop.path, "--", "sh", "-c", script, size=(80, 24))
    assert "wiped" not in tmux.wait_for("Threads")
    tmux.keys("9")
    assert "perftop" in tmux.wait_for("wiped").splitlines()[0]
    assert tmux.property("pane_title") != "title"
    tmux.keys("Enter")
    tmux.wait_for("Ctrl-]")
    tmux.type("quit?\r")
    tmux.wait_for("got quit?")
    tmux.wait_for("exited with status 7")
    tmux.keys("q")
    assert tmux.wait_for_exit() == 7


def test_ctrl_c_goes_to_the_program_while_typing(tmux, perftop):
    script = "trap 'echo caught at $(stty size)' INT; echo $((6*7)); while :; do sleep 0.1; done"
    tmux.start(perftop.path, "--", "sh", "-c", script, size=(80, 24))
    tmux.wait_for("Threads")
    tmux.keys("9", "Enter")
    tmux.wait_for(re.compile("^42", re.MULTILINE))
    tmux.wait_for("typing to the program")
    tmux.keys("C-c")
    tmux.wait_for("caught at 20 80")
    tmux.keys("C-]", "q")
    assert tmux.wait_for_exit() == 0


def test_a_frame_takes_few_writes(tmux, perftop, target):
    def count(pid):
        with open(f"/proc/{pid}/task/{pid}/io", encoding="ascii") as io:
            return int(re.search(r"syscw: (\d+)", io.read())[1])

    tmux.start(perftop.path, "-d", "0.2", "-p", target.pid)
    tmux.wait_for("heavy")
    pid = tmux.pid()
    writes, woken = count(pid), wakeups(pid)
    wait_until(lambda: wakeups(pid) >= woken + 10)
    assert count(pid) - writes <= 5 * (wakeups(pid) - woken)
