"""perftop in a time namespace, on a setuid program, and on terminals that differ."""

import json
import os
import re
import shutil

import pytest

from harness.symbols import needs

pytestmark = pytest.mark.no_sanitizer("these run little code of their own")


@pytest.mark.root
@pytest.mark.parametrize("offset", [100000, -5])
def test_a_time_namespace(perftop, workload, spawn, offset):
    shifted = ["unshare", "--time", "--fork", f"--monotonic={offset}"]
    if spawn.run(*shifted, "true", status=None).returncode:
        pytest.skip("time namespaces cannot be created here")
    script = f"sleep 0.2; {workload('callers')} split 100"
    summary = json.loads(spawn.run(*shifted, perftop.path, "--format", "json", "--summary",
                                   "--off-cpu", "--", "sh", "-c", script).stdout)
    assert summary["symbols"][0]["name"] == "leaf"
    slept = sum(wait["ns"] for wait in summary["waits"] if wait["reason"] == "sleep") / 1e9
    assert 0.1 < slept < summary["elapsed_s"]


@pytest.mark.root
def test_root_is_not_told_to_become_root(perftop, workload, workdir):
    if os.statvfs(workdir).f_flag & os.ST_NOSUID:
        pytest.skip("this file system ignores the setuid bit")
    program = shutil.copy(workload("callers"), workdir)
    os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755)
    notices = "\n".join(perftop.json("--summary", "--", program, "split", 50).summary["notices"])
    assert "attach to it with -p" in notices and "as root" not in notices


@needs("tmux")
def test_echo_returns_after_ctrl_c_kills_a_command_that_turned_it_off(perftop, tmux):
    tmux.shell(size=(200, 30))
    tmux.type(f"{perftop.path} --summary -o out -- sh -c 'stty -echo; echo $((6*7))x; sleep 60'\r")
    tmux.wait_for("42x")
    tmux.keys("C-c")
    tmux.wait_for(lambda screen: screen.rstrip().endswith("$"))
    tmux.type("stty -a | grep -ow -- '-\\?echo' | sed 's/^/mode:/'\r")
    assert "mode:echo" in tmux.wait_for(re.compile("^mode:", re.MULTILINE))


@needs("tmux")
def test_home_and_end_of_another_terminal_are_no_other_keys(perftop, tmux):
    tmux.start(perftop.path, "-d", 0.2, "--", "sleep", 60, env={"TERM": "xterm-256color"})
    tmux.wait_for("sleep")
    tmux.keys("?")
    top = tmux.wait_for("Five keys")
    tmux.type("\033[4~")
    tmux.wait_for_absence("Five keys")
    tmux.type("\033[1~")
    assert top.splitlines()[5] in tmux.wait_for("Five keys")


@needs("tmux")
def test_a_program_gets_home_and_end_as_its_terminal_type_has_them(perftop, tmux):
    tmux.start(perftop.path, "-d", 0.2, "--", "sh", "-c", "echo ready; exec cat -v")
    tmux.wait_for("Output")
    tmux.keys("9")
    tmux.wait_for("ready")
    tmux.keys("Enter", "Home", "End")
    tmux.wait_for("^[[1~^[[4~")
