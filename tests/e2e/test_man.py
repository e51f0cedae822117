"""The manual and the shell completions, held to the tables of options and keys."""

import re
import shutil
import subprocess

import pytest

from harness import ROOT

MANUAL = ROOT / "man/perftop.1"
COMPLETIONS = ROOT / "contrib/completions"

pytestmark = pytest.mark.no_perf_events


def tags(section):
    """The words that head the section's paragraphs."""
    body = re.search(rf'^\.SH "?{section}"?\n(.*?)^\.SH', MANUAL.read_text(), re.S | re.M)[1]
    lines = re.findall(r"^\.TP.*\n(.*)", body, re.M)
    plain = re.sub(r"\\f[BIRP]|\\&", "", "\n".join(lines)).replace(r"\-", "-")
    return set(plain.replace(", ", " ").split())


def complete(perftop, *words):
    kind, *lines = perftop.run("--complete", *words).stdout.splitlines()
    return kind, [line.partition("\t")[0] for line in lines]


@pytest.mark.quick
def test_the_manual_has_exactly_the_options(perftop):
    _, options = complete(perftop, "-")
    assert {word for word in tags("OPTIONS") if word.startswith("-")} == set(options)


@pytest.mark.quick
def test_the_manual_has_exactly_the_keys():
    table = (ROOT / "ui/input/keys.h").read_text()
    names = re.findall(r'ROW\(ACTION_\w+,\s+(?:NULL|"[^"]*"),\s+"([^"]+)"', table)
    views = re.findall(r"\{\"\w+\", '(.)'", (ROOT / "ui/views/views.c").read_text())
    assert len(names) > 30
    assert tags("KEYS") == {*" ".join(names).split(), *views, "Ctrl-C", "Ctrl-Z"}


@pytest.mark.quick
def test_the_manual_has_the_settings():
    table = (ROOT / "src/app/settings/settings.c").read_text()
    names = re.findall(r'\[SETTING_\w+\] = "([^"]+)"', table)
    assert names and set(names) <= tags("SETTINGS")


@pytest.mark.skipif(not shutil.which("mandoc"), reason="needs mandoc")
def test_the_manual_is_clean():
    done = subprocess.run(["mandoc", "-Tlint", MANUAL], capture_output=True, text=True)
    assert done.stdout + done.stderr == ""


@pytest.mark.quick
def test_what_is_offered(perftop, spawn):
    assert complete(perftop, "--dur") == ("words", ["--duration"])
    assert complete(perftop, "--format", "s") == ("words", ["svg"])
    assert complete(perftop, "--event=cycles,minor-f") == ("words", ["--event=cycles,minor-faults"])
    assert complete(perftop, "-gM", "topd") == ("words", ["topdown"])
    assert complete(perftop, "--diff", "old", "") == ("files", [])
    assert complete(perftop, "-d", "1", "--", "ls", "-") == ("command 3", [])
    assert complete(perftop, "-g", "./a") == ("command 1", [])
    sleeper = spawn("sleep", 600)
    assert str(sleeper.pid) in complete(perftop, "-p", "")[1]


@pytest.mark.parametrize("shell, setup", [
    ("bash --norc", "source perftop.bash"),
    ("zsh -f", "fpath=($PWD $fpath); autoload -U compinit; compinit -u -D"),
    ("fish --no-config", "source perftop.fish")])
def test_each_shell_completes(perftop, tmux, workdir, shell, setup):
    if not shutil.which(shell.split()[0]):
        pytest.skip(f"needs {shell.split()[0]}")
    shutil.copytree(COMPLETIONS, workdir, dirs_exist_ok=True)
    (workdir / "yesterday.rec").touch()
    tmux.start(*shell.split(), size=(200, 30))
    tmux.type(f"export PATH={perftop.path.parent}:/usr/bin:/bin; {setup}; printf 'set%s\\n' tled")
    tmux.keys("Enter")
    tmux.wait_for("settled")
    tmux.type("perftop")
    line = "perftop"
    for typed, completed in ((" --durat", "--duration"),
                             ("1 -e cs:u,minor-f", "1 -e cs:u,minor-faults"),
                             ("--record yest", "--record yesterday.rec"),
                             ("-- sha256s", "-- sha256sum")):
        tmux.type(typed)
        tmux.keys("Tab")
        line += f" {completed}"
        tmux.wait_for(line)
