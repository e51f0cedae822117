"""The command line of an attached process is reported whole."""

import sys

import pytest

from harness.attaching import attach, stop


@pytest.mark.parametrize("arguments, ending", [
    (["first", "", "last"], " first  last"),
    (["first", "", ""], " first"),  # a program that sets its own title pads it with NULs
])
def test_empty_arguments_do_not_end_the_command(perftop, spawn, arguments, ending):
    target = spawn(sys.executable, "-c", "print('ready', flush=True); input()", *arguments)
    target.wait_for("ready")
    result = stop(attach(perftop, "-p", target.pid))
    assert result.reports[-1]["target"]["command"].endswith(ending)
