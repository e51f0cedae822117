"""Folded stacks, the flame graph and pprof profiles, each read by what users read it with."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest

# Runs after the graph's own script, and leaves what it saw in the page.
BROWSER_PROBE = """<script><![CDATA[
const frame = name => [...document.querySelectorAll('#frames g')]
  .find(g => g.firstChild.textContent.startsWith(name + '\\n'));
const share = name => frame(name).children[1].getBoundingClientRect().width /
  frame('all').children[1].getBoundingClientRect().width;
const seen = {matched: document.getElementById('matched').textContent, before: share('light')};
frame('light').dispatchEvent(new MouseEvent('click'));
seen.zoomed = [share('light'), share('heavy'), share('main')];
dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape'}));
seen.after = share('light');
document.getElementById('detail').textContent = 'SEEN' + JSON.stringify(seen);
]]></script></svg>"""


@pytest.fixture
def summary(perftop, workload):
    """Of a 75/25 run with call graphs, which is also in run.rec."""
    return perftop.json("-g", "--record", "run.rec", "--", workload("split"), 500).summary


def export(perftop, name, *options):
    return perftop.run("--replay", "run.rec", "--format", name, *options)


def folded_weights(result):
    lines = [line.rsplit(" ", 1) for line in result.stdout.splitlines()]
    weights = {tuple(frames.split(";")): int(weight) for frames, weight in lines}
    assert len(weights) == len(lines)
    return weights


@pytest.mark.quick
def test_folded_stacks_hold_every_sample(perftop, summary):
    weights = folded_weights(export(perftop, "folded", "--top", 1))
    heavy = sum(weight for stack, weight in weights.items() if "heavy" in stack)
    assert {stack[0] for stack in weights if "heavy" in stack} == {"split"}
    assert 100 * heavy / sum(weights.values()) == pytest.approx(
        summary.symbol("heavy")["total_percent"])


@pytest.mark.root
def test_with_off_cpu_folded_stacks_hold_the_waits(perftop, workload):
    waits = perftop.json("--off-cpu", "--top", 0, "--record", "run.rec", "--", workload("sleeps"),
                         50).summary["waits"]
    weights = folded_weights(export(perftop, "folded"))
    assert sum(weights.values()) == sum(wait["ns"] for wait in waits)
    assert "nap" in max(weights, key=weights.get)


def test_the_flame_graph_is_to_scale(perftop, summary):
    frames = ElementTree.fromstring(export(perftop, "svg").raw).findall(".//{*}g[@data-w]")
    widths = {}
    for title, box, _ in frames:
        name = title.text.splitlines()[0]
        widths[name] = widths.get(name, 0) + float(box.get("width"))
    assert 100 * widths["heavy"] / widths["all"] == pytest.approx(
        summary.symbol("heavy")["total_percent"], abs=0.01)


@pytest.mark.no_sanitizer("the browser adds nothing to what the other tests run")
@pytest.mark.unprivileged
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_flame_graph_zooms_and_searches_in_a_browser(perftop, summary, spawn, workdir):
    graph = workdir / "flame.svg"
    graph.write_text(export(perftop, "svg").stdout.replace("</svg>", BROWSER_PROBE))
    page = spawn.run("chromium", "--headless", "--no-sandbox", "--disable-gpu",
                     "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                     "--dump-dom", f"file://{graph}?s=HEAVY").stdout
    seen = json.loads(re.search(r"SEEN(\{.*?\})<", page)[1])
    matched = float(re.fullmatch(r"Matched: (.*)%", seen["matched"])[1])
    assert matched == pytest.approx(summary.symbol("heavy")["total_percent"], abs=0.1)
    assert 100 * seen["before"] == pytest.approx(summary.symbol("light")["total_percent"], abs=1)
    assert seen["zoomed"] == pytest.approx([1, 0, 1], abs=0.001)
    assert seen["after"] == pytest.approx(seen["before"], abs=0.001)


@pytest.mark.skipif(not shutil.which("go"), reason="needs go, for its pprof")
def test_pprof_reads_the_profile(perftop, summary, spawn):
    export(perftop, "pprof", "-o", "run.pb.gz")
    top = spawn.run("go", "tool", "pprof", "-top", "-noinlines", "-sample_index=samples",
                    "run.pb.gz").stdout
    rows = {line.split()[-1]: line.split() for line in top.splitlines() if line.count("%") == 3}
    assert "File: split" in top
    assert f"of {summary['sampling']['samples']} total" in top
    assert int(rows["heavy"][0]) == summary.symbol("heavy")["samples"]
    assert int(rows["main"][3]) >= int(rows["heavy"][0]) + int(rows["light"][0])
    assert "split" in spawn.run("go", "tool", "pprof", "-tags", "run.pb.gz").stdout
