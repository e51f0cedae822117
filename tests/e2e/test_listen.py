"""--listen, against a real Prometheus that the test starts on loopback."""

import contextlib
import http.client
import json
import os
import re
import shutil
import socket
import time
import urllib.parse

import pytest

from harness import PATIENCE_S, ROOT, wait_until

needs_prometheus = pytest.mark.skipif(not (shutil.which("prometheus") and shutil.which("promtool")),
                                      reason="needs prometheus and promtool")


def get(port, path="/metrics"):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, PATIENCE_S)) as client:
        client.request("GET", path)
        response = client.getresponse()
        return response.status, response.read().decode()


@pytest.fixture
def target(spawn, workload):
    return spawn(workload("split"), 0)


@pytest.fixture
def server(perftop, target):
    watcher = perftop.start("--listen", 0, "--summary", "-d", 0.05, "-p", target.pid)
    address = re.compile(r"http://127\.0\.0\.1:(\d+)/metrics")
    watcher.port = int(wait_until(lambda: address.search(watcher.stderr_text), "the address")[1])
    wait_until(lambda: "heavy" in get(watcher.port)[1], "the first symbols")
    return watcher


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
def test_a_query_returns_the_cpu_rate(server, target, spawn, workdir):
    example = (ROOT / "contrib/prometheus/scrape.yml").read_text()
    (workdir / "scrape.yml").write_text(
        example.replace("9464", str(server.port)).replace("15s", "200ms"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    spawn("prometheus", "--config.file=scrape.yml", "--storage.tsdb.path=data",
          f"--web.listen-address=127.0.0.1:{port}")

    def query(expression):
        with contextlib.suppress(ConnectionError):
            status, text = get(port, "/api/v1/query?query=" + urllib.parse.quote(expression))
            rows = json.loads(text)["data"]["result"] if status == 200 else []
            return float(rows[0]["value"][1]) if rows else None

    def cpu_seconds():
        with open(f"/proc/{target.pid}/schedstat") as schedstat:
            return int(schedstat.read().split()[0]) / 1e9

    def rates_agree():
        """The workload gets what a busy machine leaves it, so the kernel's figure is the truth."""
        start, used = time.monotonic(), cpu_seconds()
        time.sleep(2)
        truth = (cpu_seconds() - used) / (time.monotonic() - start)
        return query("rate(perftop_cpu_seconds_total[2s])") == pytest.approx(truth, rel=0.1)

    wait_until(lambda: query('up{job="perftop"}') == 1, "a scrape")
    wait_until(rates_agree)
