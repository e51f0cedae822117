"""Recordings of the first release, against what that release printed for them."""

import csv
import io
import json

import pytest

from harness import ROOT

RELEASED = ROOT / "tests/fixtures/released"
NAMES = ["callers", "waits", "data", "repeat"]


def released_json(name):
    return [json.loads(line) for line in (RELEASED / f"{name}.json").read_text().splitlines()]


def assert_superset(now, released, path):
    """Objects may gain fields. Everything else must keep its type and its value."""
    assert type(now) is type(released), path
    if isinstance(released, dict):
        for key, value in released.items():
            assert key in now, f"{path}.{key} is gone"
            assert_superset(now[key], value, f"{path}.{key}")
    elif isinstance(released, list):
        assert len(now) == len(released), path
        for index, value in enumerate(released):
            assert_superset(now[index], value, f"{path}[{index}]")
    else:
        assert now == released, path


def replay(perftop, name, *options):
    return perftop.run("--replay", RELEASED / f"{name}.perftop", *options).raw


def parse(output):
    return [json.loads(line) for line in output.splitlines()]


def csv_summary(perftop, name, scope):
    text = replay(perftop, name, "--format", "csv", "--summary").decode()
    return [(row["name"], row["measure"], row["value"])
            for row in csv.DictReader(io.StringIO(text, newline="")) if row["scope"] == scope]


@pytest.mark.parametrize("name", NAMES)
def test_every_released_field_keeps_its_value(perftop, name):
    assert_superset(parse(replay(perftop, name, "--format", "json")), released_json(name), name)


@pytest.mark.parametrize("name", NAMES)
def test_folded_stacks_keep_their_bytes(perftop, name):
    assert replay(perftop, name, "--format", "folded") == (RELEASED / f"{name}.folded").read_bytes()


def test_a_diff_keeps_its_values(perftop):
    result = perftop.json("--diff", RELEASED / "callers.perftop", RELEASED / "waits.perftop")
    assert_superset(parse(result.raw), released_json("diff"), "diff")


def test_csv_has_the_waits_of_the_released_json(perftop):
    times = [row for row in csv_summary(perftop, "waits", "wait") if row[1].startswith("ns.")]
    assert times == [(";".join(wait["stack"]), f"ns.{wait['reason']}", str(wait["ns"]))
                     for wait in released_json("waits")[-1]["waits"]]


def test_csv_has_the_data_of_the_released_json(perftop):
    samples = [row for row in csv_summary(perftop, "data", "data") if row[1] == "samples"]
    assert samples == [(row["name"], "samples", str(row["samples"]))
                       for row in released_json("data")[-1]["data"]]
