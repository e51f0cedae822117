"""The reason that each kind of wait is given."""

import pytest

pytestmark = pytest.mark.both_users


def test_waits_on_descriptors_are_not_taken_for_a_child(perftop, workload):
    waits = perftop.json("--summary", "--off-cpu", "--top", 0, "--",
                         workload("descriptor_waits")).summary["waits"]

    def longest(function):
        return max((wait for wait in waits if function in wait["stack"]),
                   key=lambda wait: wait["ns"])["reason"]

    assert longest("on_timerfd") == "event"
    assert longest("on_eventfd") == "event"
    assert longest("in_poll") == "poll"
    assert longest("in_select") == "poll"
    assert longest("for_child") == "child"
