"""Only open connections count towards the metrics server's limit of 32."""

import re
import socket

from harness import PATIENCE_S, wait_until

REQUEST = b"GET /other HTTP/1.1\r\n\r\n"


def test_finished_requests_do_not_evict_a_client_that_has_yet_to_ask(perftop, spawn):
    watcher = perftop.start("--listen", 0, "--summary", "-p", spawn("sleep", 1000).pid)
    found = wait_until(lambda: re.search(r":(\d+)/metrics", watcher.stderr_text), "the address")

    def connect():
        return socket.create_connection(("127.0.0.1", int(found[1])), PATIENCE_S)

    def answer(client):
        client.sendall(REQUEST)
        with client.makefile("rb") as reply:
            return reply.read()

    with connect() as patient:
        for _ in range(100):
            with connect() as quick:
                assert answer(quick).startswith(b"HTTP/1.1 404")
        assert answer(patient).startswith(b"HTTP/1.1 404")
