"""A launched command: what it inherits, how it is ended, and the terminal that it shares."""

import os
import re
import resource
import signal
from pathlib import Path

import pytest

from harness import wait_until

COUNT_INTERRUPTS = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("listening", flush=True)
signal.sigwait([signal.SIGINT])
sys.exit(42 if signal.sigtimedwait([signal.SIGINT], 0.2) else 41)
"""


def state(pid):
    """As in /proc; empty once the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return ""


def written_pid(path):
    return int(wait_until(lambda: path.exists() and path.read_text(), path.name))


@pytest.mark.quick
@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -9 $$", 137)])
def test_the_commands_status_is_passed_on(perftop, script, status):
    result = perftop.json("--", "sh", "-c", script, status=status)
    assert result.summary["target"]["exit_code"] == status


@pytest.mark.quick
def test_a_command_that_cannot_run(perftop, workdir):
    (workdir / "plain").write_text("")
    (workdir / "orphan.sh").write_text("#!/absent\n")
    (workdir / "orphan.sh").chmod(0o755)
    for command, status, wanted in [("absent", 127, "not found"), ("./plain", 126, "chmod"),
                                    ("./orphan.sh", 127, "interpreter"), ("plain", 127, "./plain"),
                                    ("4242", 127, "-p 4242"), ("/", 126, "cannot run")]:
        result = perftop.run(command, status=status)
        assert result.stdout == "" and result.stderr.count("\n") == 1 and wanted in result.stderr


@pytest.mark.quick
def test_streams(perftop, workdir):
    joined = perftop.json("--", "cat", input="hi\n")
    assert joined.summary and "hi\n" in joined.stderr
    apart = perftop.run("-o", "report", "sh", "-c", "cat; echo oops >&2", input="hi\n")
    assert apart.stdout == "hi\n" and "oops\n" in apart.stderr
    assert "task-clock" in (workdir / "report").read_text()


@pytest.mark.parametrize("probe", [["grep", "^Sig[BI]", "/proc/self/status"],
                                   ["grep", "files", "/proc/self/limits"],
                                   ["ls", "/proc/self/fd"], ["env"]])
def test_the_command_inherits_what_perftop_did(perftop, spawn, probe):
    def unusual():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        resource.setrlimit(resource.RLIMIT_NOFILE,
                           (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    alone = spawn.run(*probe, preexec_fn=unusual).stdout
    twice = perftop.run("-r", 2, "-o", "out", "--record", "rec", "--", *probe, preexec_fn=unusual)
    assert twice.stdout == alone * 2


@pytest.mark.quick
def test_stopping_first_ends_the_whole_family(perftop, workdir):
    script = """trap 'echo polite >how; exit 9' TERM
        (setsid sleep 600 & echo $! >orphan); sleep 600 & echo $! >child; wait"""
    watcher = perftop.start("--format", "json", "sh", "-c", script)
    family = [written_pid(workdir / name) for name in ("orphan", "child")]
    watcher.terminate()
    assert watcher.finish().summary["target"]["exit_code"] is None
    assert [state(pid) for pid in family] == ["", ""]
    assert (workdir / "how").read_text() == "polite\n"


def test_a_command_that_ignores_sigterm_is_killed(perftop, workdir):
    watcher = perftop.start("sh", "-c", "trap '' TERM; echo $$ >pid; exec sleep 600")
    pid = written_pid(workdir / "pid")
    watcher.terminate()
    assert re.search("(?s)waiting up to 5 s.*sent it SIGKILL", watcher.finish().stderr)
    assert state(pid) == ""


def test_children_that_perftop_inherited_are_spared(perftop, spawn, workdir):
    script = 'sleep 600 >/dev/null & echo $! >stranger; exec "$0" -n 1 -d 0.05 sleep 600'
    spawn.run("sh", "-c", script, perftop.path)
    assert state(written_pid(workdir / "stranger")) in ("R", "S")


def test_a_command_can_time_an_attached_process(perftop, spawn, workload):
    target = spawn(workload("split"), 0)
    summary = perftop.json("-p", target.pid, "--", "sleep", 0.3).summary
    assert summary["target"]["pids"] == [target.pid] and summary.symbol("heavy")
    assert target.poll() is None


def test_ctrl_c_reaches_the_command_once(perftop, tmux):
    tmux.start(perftop.path, "--summary", "/usr/bin/python3", "-c", COUNT_INTERRUPTS)
    tmux.wait_for("listening")
    tmux.keys("C-c")
    assert tmux.wait_for_exit() == 41
    assert "task-clock" in tmux.capture(history=True)


def test_sigint_to_the_group_or_to_perftop(perftop):
    for send, status in ((os.killpg, 130), (os.kill, 0)):
        watcher = perftop.start("--format", "json", "-d", 0.02, "sleep", 600,
                                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        watcher.read_report()
        send(watcher.pid, signal.SIGINT)
        assert watcher.finish(status).summary


@pytest.mark.parametrize("term", ["dumb", None, "no-such-terminal"])
def test_a_poor_terminal_gets_text(perftop, tmux, term):
    tmux.start(perftop.path, "true", env={"TERM": term}, size=(200, 50))
    assert tmux.wait_for_exit() == 0
    screen = tmux.capture(history=True)
    assert "text reports instead" in screen and "task-clock" in screen


def enter(tmux, line):
    tmux.type(line)
    tmux.keys("Enter")


def wait_for_dashboard(tmux):
    wait_until(lambda: tmux.property("alternate_on") == "1", "the dashboard")
    tmux.wait_for("1 Overview")


def assert_restored(tmux):
    wait_until(lambda: tmux.property("alternate_on") == "0", "the normal screen")
    enter(tmux, "echo modes $(stty -a | grep -Ewo -e '-?(icanon|echo)')")
    tmux.wait_for("modes icanon echo")
    assert (tmux.property("cursor_flag"), tmux.property("mouse_any_flag")) == ("1", "0")


def test_output_under_the_dashboard_is_kept(perftop, tmux, workdir):
    script = "test -t 0 -a -t 1 && echo $TERM; seq 1500; echo $$ >pid; exit 7"
    # tmux can drop the last output of a pane that ends, so a shell keeps this one open.
    tmux.start("sh", "-c", '"$@"; echo status $?; read -r _', "sh", perftop.path, "sh", "-c",
               script, env={"TERM": "xterm-256color"})
    pid = written_pid(workdir / "pid")
    wait_until(lambda: state(pid) == "")
    wait_for_dashboard(tmux)
    tmux.keys("q")
    tmux.wait_for("\nstatus ")
    assert tmux.capture(history=True).split() == [
        "screen-256color", *map(str, range(1, 1501)), "status", "7"]


def test_background_jobs_outlive_the_command_and_the_dashboard(perftop, tmux, workdir):
    job = "for step in one two; do until test -e $step; do sleep 0.02; done; echo job-$step; done"
    script = f"({job}; touch survived) & exit 0"
    enter(tmux.shell(), f"{perftop.path} sh -c '{script}'; echo status $?")
    tmux.wait_for("exited with status 0")
    tmux.keys("9")
    (workdir / "one").touch()
    tmux.wait_for("job-one")
    tmux.keys("q")
    assert "job-one" in tmux.wait_for("status 0\n")
    (workdir / "two").touch()
    wait_until((workdir / "survived").exists)


def test_modes_that_the_command_left_on_are_reset(perftop, tmux, workdir):
    script = r'printf "kept\n\033[?25;1049h\033[?25l\033[?1000h"; echo $$ >pid; exec sleep 600'
    tmux.start("sh", "-c", '"$@"; echo ended; exec sh', "sh", perftop.path, "sh", "-c", script)
    written_pid(workdir / "pid")
    wait_for_dashboard(tmux)
    tmux.keys("q")
    tmux.wait_for("kept\nended")
    assert_restored(tmux)


def test_resetting_modes_overwrites_no_output(perftop, tmux):
    script = r'printf "\033[1mone\ntwo\n"'
    tmux.start("sh", "-c", '"$@"; echo ended; exec sh', "sh", perftop.path, "sh", "-c", script)
    tmux.wait_for("exited with status 0")
    tmux.keys("q")
    tmux.wait_for("one\ntwo\nended")


def test_the_dashboard_leaves_piped_input_to_the_command(perftop, tmux, workdir):
    enter(tmux.shell(), f"echo hi | {perftop.path} sh -c 'cat >got; sleep 600'; echo status $?")
    wait_for_dashboard(tmux)
    wait_until(lambda: (workdir / "got").exists() and (workdir / "got").read_text() == "hi\n")
    tmux.keys("q")
    tmux.wait_for("status 0")


def test_a_limit_ends_the_dashboard_with_a_summary(perftop, tmux):
    tmux.start(perftop.path, "-n", 2, "-d", 0.05, "sleep", 600)
    assert tmux.wait_for_exit() == 0
    assert "task-clock" in tmux.capture(history=True)


@pytest.mark.parametrize("ending", [
    signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGABRT,
    pytest.param(signal.SIGSEGV, marks=pytest.mark.no_sanitizer("it handles the signal itself"))])
def test_the_terminal_is_restored_after_a_signal(perftop, tmux, workdir, ending):
    script = "echo last-$((1+1)); echo $PPID >pid; exec sleep 600"
    tmux.start("sh", "-c", 'ulimit -c 0; "$@"; exec sh', "sh", perftop.path, "sh", "-c", script)
    wait_for_dashboard(tmux)
    os.kill(written_pid(workdir / "pid"), ending)
    assert_restored(tmux)
    assert "last-2" in tmux.capture(history=True)


def test_ctrl_z_and_fg(perftop, tmux, workdir):
    enter(tmux.shell(), f"{perftop.path} sh -c 'echo $$ >pid; exec sleep 600'")
    wait_for_dashboard(tmux)
    command = written_pid(workdir / "pid")
    tmux.keys("C-z")
    tmux.wait_for("Stopped")
    assert_restored(tmux)
    assert state(command) == "T"
    enter(tmux, "bg")
    wait_until(lambda: state(command) == "S")
    assert tmux.property("alternate_on") == "0"
    enter(tmux, "fg; echo status $?")
    wait_for_dashboard(tmux)
    tmux.keys("q")
    tmux.wait_for("status 0")
    assert state(command) == ""


def test_a_stopped_dashboard_can_be_killed(perftop, tmux, workdir):
    enter(tmux.shell(), f"{perftop.path} sh -c 'echo $PPID >pid; exec sleep 600'")
    wait_for_dashboard(tmux)
    tmux.keys("C-z")
    tmux.wait_for("Stopped")
    enter(tmux, "kill %1")
    wait_until(lambda: state(written_pid(workdir / "pid")) in ("", "Z"))


def test_a_closed_terminal_ends_it_with_sighup_ignored(perftop, tmux, workdir):
    script = """trap '' HUP; exec "$0" sh -c 'echo $$ >pid; exec sleep 600'"""
    tmux.start("sh", "-c", script, perftop.path)
    wait_for_dashboard(tmux)
    watcher, command = tmux.pid(), written_pid(workdir / "pid")
    tmux.command("new-session", "-d", "cat")
    tmux.command("kill-session", "-t", "0")
    wait_until(lambda: state(watcher) in ("", "Z") and state(command) == "")


def test_the_picker_attaches(perftop, tmux, spawn, workload):
    target = spawn(workload("split"), 0)
    tmux.start(perftop.path)
    tmux.wait_for(re.compile(r"PID"))
    tmux.type(str(target.pid))
    tmux.wait_for(re.compile(rf"\b{target.pid}\b.*\d\.\d"))
    tmux.keys("Enter")
    tmux.wait_for("heavy")
    tmux.keys("q")
    assert tmux.wait_for_exit() == 0 and target.poll() is None
