"""--listen, against a real Prometheus that the test starts on loopback."""

import contextlib
import http.client
import json
import os
import re
import shutil
import socket
import urllib.parse

import pytest

from harness import PATIENCE_S, ROOT, wait_until
from harness.attaching import start_gated

pytestmark = pytest.mark.threaded

needs_prometheus = pytest.mark.skipif(not (shutil.which("prometheus") and shutil.which("promtool")),
                                      reason="needs prometheus and promtool")


def get(port, path="/metrics"):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE_S)) as client:
        client.request("GET", path)
        response = client.getresponse()
        return response.status, response.read().decode()


def announced_port(process, pattern):
    return int(wait_until(lambda: re.search(pattern, process.stderr_text), "the address")[1])


def serve(perftop, target):
    watcher = perftop.start("--listen", 0, "--summary", "-d", 0.05, "-p", target.pid)
    watcher.port = announced_port(watcher, r"http://127\.0\.0\.1:(\d+)/metrics")
    wait_until(lambda: "perftop_cpu_seconds_total" in get(watcher.port)[1], "the first figures")
    return watcher


@pytest.fixture
def server(perftop, spawn, workload):
    watcher = serve(perftop, spawn(workload("split"), 0))
    wait_until(lambda: "heavy" in get(watcher.port)[1], "the first symbols")
    return watcher


@pytest.mark.quick
def test_only_metrics_are_served(server):
    status, text = get(server.port)
    assert status == 200
    assert all(line.startswith(("perftop_", "# ")) for line in text.splitlines())
    assert get(server.port, "/other")[0] == 404
    server.terminate()
    assert "heavy" in server.finish().stdout


def test_bad_addresses_are_refused(perftop, server):
    for address in ("http", "127.0.0.1:", "70000", f"127.0.0.1:{server.port}"):
        assert address in perftop.run("--listen", address, "true", status=125).stderr


def test_slow_clients_are_harmless(server):
    def descriptors():
        return len(os.listdir(f"/proc/{server.pid}/fd"))

    before = descriptors()
    with contextlib.ExitStack() as clients:
        for number in range(100):
            client = clients.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            client.sendall((b"GET /met", b"GET /metrics HTTP/1.1\r\n\r\n", b"\xff\n")[number % 3])
            if number % 10 == 0:
                first = get(server.port)
        wait_until(lambda: get(server.port) != first, "newer figures")
        wait_until(lambda: descriptors() <= before + 32, "a bounded number of connections")
        server.terminate()
        server.finish()


@needs_prometheus
def test_promtool_accepts_the_metrics_and_the_example(server, spawn, workdir):
    assert spawn.run("promtool", "check", "metrics", input=get(server.port)[1]).stderr == ""
    shutil.copy(ROOT / "contrib/prometheus/scrape.yml", workdir)
    assert "SUCCESS" in spawn.run("promtool", "check", "config", "scrape.yml").stdout


@needs_prometheus
def test_a_query_returns_the_cpu_time(perftop, spawn, workload, workdir, task_clock):
    target = start_gated(spawn, workload("split"), 500)
    server = serve(perftop, target)
    example = (ROOT / "contrib/prometheus/scrape.yml").read_text()
    (workdir / "scrape.yml").write_text(
        example.replace("9464", str(server.port)).replace("15s", "1s"))
    prometheus = spawn("prometheus", "--config.file=scrape.yml", "--storage.tsdb.path=data",
                       "--web.listen-address=127.0.0.1:0")
    port = announced_port(prometheus, r'"Listening on" address=127\.0\.0\.1:(\d+)\s')

    def query(expression):
        status, text = get(port, "/api/v1/query?query=" + urllib.parse.quote(expression))
        rows = json.loads(text)["data"]["result"] if status == 200 else []
        return float(rows[0]["value"][1]) if rows else None

    wait_until(lambda: query("perftop_cpu_seconds_total") is not None, "a scrape")
    target.send()
    target.wait_for("done")
    wait_until(lambda: query("perftop_cpu_seconds_total > 0 and "
                             "idelta(perftop_cpu_seconds_total[1h]) == 0"), "a steady figure")
    assert 1000 * query("perftop_cpu_seconds_total") == task_clock(500)
    assert query("resets(perftop_cpu_seconds_total[1h])") == 0
