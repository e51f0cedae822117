"""A terminal on a private tmux server: the `tmux` fixture.

    tmux.start(perftop.path, "-p", pid, size=(120, 40), env={"LANG": "C"})
    screen = tmux.wait_for("heavy")        # text, re.compile(...) or a function of the screen
    tmux.keys("Down", "Enter", "C-z")      # tmux's key names
    tmux.type("page-faults")               # literal text
    tmux.resize(80, 24)
    tmux.keys("q")
    assert tmux.wait_for_exit() == 0       # the last screen can still be captured

For job control, or to see what is left after the program, use tmux.shell() and type into it.
"""

import contextlib
import os
import re
import signal

from . import PATIENCE_S, wait_until

SETTINGS = """
set -g status off
set -g remain-on-exit on
set -g default-terminal screen-256color
set -s escape-time 0
set -s exit-empty off
set -gq remain-on-exit-format ""
"""


class Tmux:
    def __init__(self, spawn, directory):
        self._spawn = spawn
        self._socket = directory / "socket"
        self._settings = directory / "tmux.conf"
        self._settings.write_text(SETTINGS)
        self._settings.chmod(0o644)
        self._started = False

    def command(self, *words):
        """Runs any tmux command, and returns its output."""
        return self._spawn.run("tmux", "-u", "-S", self._socket, "-f", self._settings,
                               *words).stdout

    def start(self, *argv, size=(100, 30), env=None):
        """Runs a program, in place of any earlier one. A variable set to None is unset."""
        if self._started:
            self._end_program()
            self.command("kill-session")
        variables = (env or {}).items()
        unset = [f"--unset={name}" for name, value in variables if value is None]
        assigned = [f"{name}={value}" for name, value in variables if value is not None]
        self.command("new-session", "-d", "-x", size[0], "-y", size[1],
                     "env", *unset, *assigned, *(_literal(str(word)) for word in argv))
        self._started = True
        return self

    def shell(self, size=(100, 30), env=None):
        """Starts an interactive bash whose prompt is `$ `."""
        self.start("bash", "--norc", "--noprofile", size=size, env={"PS1": "$ ", **(env or {})})
        self.wait_for("$")
        return self

    def keys(self, *names):
        self.command("send-keys", "--", *map(_literal, names))

    def type(self, text):
        self.command("send-keys", "-l", "--", _literal(text))

    def resize(self, columns, rows):
        self.command("resize-window", "-x", columns, "-y", rows)

    def capture(self, colors=False, history=False):
        """The screen's text; with escape sequences; with what scrolled off the top."""
        return self.command("capture-pane", "-p", *(["-e"] if colors else []),
                            *(["-S", "-"] if history else []))

    def property(self, name):
        """One of tmux's format variables, such as alternate_on, cursor_flag or pane_tty."""
        return self.command("display-message", "-p", f"#{{{name}}}").strip()

    def pid(self):
        return int(self.property("pane_pid"))

    def wait_for(self, wanted, timeout=PATIENCE_S):
        """Returns the first screen that shows what is wanted."""
        return self._wait(lambda screen: _shows(screen, wanted), repr(wanted), timeout)

    def wait_for_absence(self, unwanted, timeout=PATIENCE_S):
        return self._wait(lambda screen: not _shows(screen, unwanted), f"no {unwanted!r}", timeout)

    def wait_for_exit(self):
        """Returns the program's exit status, or 128 plus the signal that killed it."""
        server = int(self.property("pid"))

        def ending():
            # tmux 3.3 can miss the signal that a child has ended, and then never reaps it.
            os.kill(server, signal.SIGCHLD)
            return self.command("display-message", "-p",
                                "#{pane_dead_status} #{pane_dead_signal}").rstrip()

        status, _, killer = wait_until(ending, lambda: f"an exit\n{self.capture()}").partition(" ")
        return int(status) if status else 128 + int(killer)

    def close(self):
        if self._started:
            self._end_program()
            self.command("kill-server")
            self._started = False

    def _wait(self, accepts, what, timeout):
        def accepted():
            screen = self.capture()
            return screen if accepts(screen) else None

        return wait_until(accepted, lambda: f"{what} on the screen\n{self.capture()}", timeout)

    def _end_program(self):
        """A hang-up first, so that the program can end what it launched."""
        def dead():
            return self.property("pane_dead") == "1"

        for how in (signal.SIGHUP, signal.SIGKILL):
            if not dead():
                with contextlib.suppress(ProcessLookupError, AssertionError):
                    os.killpg(self.pid(), how)
                    wait_until(dead, timeout=7)


def _literal(word):
    """tmux takes a final semicolon for the end of its command."""
    return re.sub(";$", r"\\;", word)


def _shows(screen, wanted):
    if callable(wanted):
        return wanted(screen)
    return wanted.search(screen) if isinstance(wanted, re.Pattern) else wanted in screen
