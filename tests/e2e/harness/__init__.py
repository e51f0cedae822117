"""What the end-to-end tests share. conftest.py is the way in."""

import time
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness.report", "harness.symbols")

from .report import Report, Result  # noqa: E402  (after asking for its asserts to be explained)

__all__ = ["PATIENCE_S", "ROOT", "Report", "Result", "UNTHINNED", "wait_until"]

ROOT = Path(__file__).resolve().parents[3]

# Only a failing test waits this long, so it is sized for a sanitizer build on a busy machine.
PATIENCE_S = 60

# For a test of shares or of the number of samples. Other tests may preempt its target so often that
# perftop samples it in windows, and a short run holds too few of those.
UNTHINNED = ("--overhead", 0)


def wait_until(condition, what="the condition", timeout=PATIENCE_S):
    """Polls condition() and returns its first true value. `what` is text, or returns it."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value:
            return value
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")
        time.sleep(0.03)
