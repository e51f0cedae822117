"""Text, JSON and CSV: their shape, their sums, and names that try to break out of them."""

import csv
import io
import os
import shutil
import unicodedata
from xml.etree import ElementTree

import pytest

from harness.accounting import Between
from harness.schema import validate

HEADER = "type,time,elapsed_s,tag,scope,pid,tid,cpu,name,module,measure,value,unit,coverage,status"
ODD_FUNCTION = "=a<b>&c,d"
# The kernel cuts the last name at 15 bytes, within a character.
ODD_THREADS = ["a) b;c", 'x,"y"', "two\nlines", "\x1b[2J", "=1+1", "<b>", "a日本語日本"]


def csv_rows(result):
    return list(csv.DictReader(io.StringIO(result.raw.decode(), newline=""), strict=True))


def width(text):
    return sum(2 if unicodedata.east_asian_width(character) == "W" else 1 for character in text)


@pytest.fixture
def odd_run(perftop, workload):
    """Replays one run with odd names in the given format."""
    # Beside other tests, opening the tracepoint of waits can outlast one of these threads.
    perftop.run("-b", "-g", "--no-auto", "-d", 0.03, "--tag", "@tag,\x1b", "--record", "odd.rec",
                "--", workload("odd_names"), *ODD_THREADS)

    def replay(name, **options):
        result = perftop.run("--replay", "odd.rec", "--summary", "--format", name, **options)
        assert "\x1b" not in result.raw.decode()
        return result
    return replay


@pytest.mark.both_users
@pytest.mark.parametrize("options", [[], ["--no-sample"], ["-g", "--off-cpu", "--data"], ["-r", 2]],
                         ids=lambda options: "".join(map(str, options)) or "plain")
def test_json_follows_the_schema(perftop, workload, options):
    validate(perftop.json("-d", 0.05, *options, "--", workload("split"), 120).reports)


@pytest.mark.both_users
def test_no_row_or_interval_is_left_out(perftop, workload):
    result = perftop.json("-d", 0.02, "--top", 0, "--", workload("short_threads"))
    for report in result.reports:
        for event in report["events"]:
            parts = [row["counts"][event["name"]]
                     for row in [*report["threads"], report["unattributed"]]]
            measured = [part for part in parts if part is not None]
            assert (sum(measured) if measured else None) == event["count"], event
        assert sum(row["samples"] for row in report["symbols"]) == report["sampling"]["samples"]
    faults = [interval.count("page-faults") for interval in result.intervals]
    assert sum(faults) == result.summary.count("page-faults") == Between(100_000, 100_150)


@pytest.mark.quick
def test_csv_holds_the_figures_of_json(perftop, workload):
    summary = perftop.json("--record", "run.rec", "--", workload("split"), 200).summary
    result = perftop.run("--replay", "run.rec", "--format", "csv")
    assert result.raw.startswith(HEADER.encode() + b"\r\n")
    values = {(row["scope"], row["name"], row["measure"]): row["value"]
              for row in csv_rows(result) if row["type"] == "summary"}
    for event in summary["events"]:
        value = values["total", summary["target"]["command"], event["name"]]
        assert value == ("" if event["count"] is None else str(event["count"]))
    heavy = summary.symbol("heavy")
    assert float(values["symbol", "heavy", "self_percent"]) == heavy["self_percent"]


@pytest.mark.quick
def test_odd_names_survive_json_and_csv(odd_run):
    summary = odd_run("json").summary
    assert {thread["name"] for thread in summary["threads"]} >= {*ODD_THREADS[:-1], "a日本語日\ufffd"}
    assert summary["symbols"][0]["name"] == ODD_FUNCTION

    rows = csv_rows(odd_run("csv"))
    assert all(None not in row and None not in row.values() for row in rows)
    assert {row["tag"] for row in rows} == {"'@tag,?"}
    assert {row["name"] for row in rows} >= {'x,"y"', "two\nlines", "'=1+1", f"'{ODD_FUNCTION}"}


def test_odd_names_keep_text_aligned(odd_run):
    lines = odd_run("text").stdout.splitlines()
    start = next(i for i, line in enumerate(lines) if line.split()[:2] == ["TID", "THREAD"])
    table = lines[start:lines.index("", start)]
    assert any("two?lines" in line for line in table)
    assert any("日本語" in line for line in table)
    assert len({width(line) for line in table if not line.startswith("  idle")}) == 1


def test_odd_names_survive_the_exports(odd_run):
    stacks = [line.rsplit(" ", 1)[0].split(";") for line in odd_run("folded").stdout.splitlines()]
    threads = {stack[0] for stack in stacks if ODD_FUNCTION in stack}
    assert threads >= {"a) b:c", "two?lines", "?[2J", "<b>"}
    titles = ElementTree.fromstring(odd_run("svg").raw).findall(".//{*}title")
    assert ODD_FUNCTION in [title.text.splitlines()[0] for title in titles]


def test_every_locale_gives_the_same_bytes(odd_run, spawn, workdir):
    if not shutil.which("localedef") or not os.path.exists("/usr/share/i18n/locales/de_DE"):
        pytest.skip("needs the sources of the de_DE locale")
    spawn.run("localedef", "-i", "de_DE", "-f", "UTF-8", workdir / "de_DE.UTF-8")
    # glibc's newlocale leaks its copy of LOCPATH.
    german = {"LOCPATH": str(workdir), "LC_ALL": "de_DE.UTF-8", "TZ": "CET-1",
              "LSAN_OPTIONS": "detect_leaks=0"}
    assert spawn.run("locale", "decimal_point", env=german).stdout == ",\n"
    for name in ("text", "json", "csv", "svg"):
        assert odd_run(name, env=german).raw == odd_run(name, env={"LC_ALL": "C"}).raw
