"""A PostgreSQL and a redis-server of the benchmark's own, each under a steady load.

Both listen only on a Unix socket in the working directory, and run as the unprivileged user.
"""

import contextlib
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from processes import PATIENCE_S, UNPRIVILEGED, BenchError


@dataclass(frozen=True)
class Server:
    pid: int
    client: int
    served: Callable[[], float]  # the requests so far

    def processes(self) -> list[int]:
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        return [self.pid, *map(int, children)]

    def cpu_seconds(self) -> float:
        """With the client's, since the kernel charges the end of a switch to the next task."""
        total = 0.0
        for pid in (self.client, *self.processes()):
            with contextlib.suppress(OSError):
                total += time.clock_gettime(~pid << 3 | 2)
        return total


@contextlib.contextmanager
def _background(*command: str | Path) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen([*UNPRIVILEGED, *map(str, command)], stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def _run(*command: str | Path) -> str:
    done = subprocess.run([*UNPRIVILEGED, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def _wait_until_it_answers(*command: str | Path) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            _run(*command)
            return
        except BenchError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def _find(name: str, *others: Path) -> Path:
    found = shutil.which(name) or next((str(path) for path in others if path.exists()), None)
    if not found:
        raise BenchError(f"there is no {name}; contrib/install-deps bench installs it")
    return Path(found)


def _count_lines(log: Path) -> Callable[[], float]:
    """pgbench writes its log a hundred lines at a time. What has been counted is discarded."""
    lines = offset = 0

    def count() -> float:
        nonlocal lines, offset
        with log.open("r+b") as file:
            file.seek(offset)
            more = file.read()
            file.truncate(0)
        offset += len(more)
        lines += more.count(b"\n")
        return lines
    return count


@contextlib.contextmanager
def postgresql(load: Sequence[str] = ("-S", "-c", "4")) -> Iterator[Server]:
    """Under pgbench, with these options."""
    programs = _find("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")))
    programs = programs.resolve().parent
    here = os.getcwd()
    shutil.rmtree("data", ignore_errors=True)
    _run(programs / "initdb", "--no-sync", "--auth=trust", "--locale=C", "-U", "bench", "data")
    address = ["-h", here, "-U", "bench", "-p", "5432"]
    with _background(programs / "postgres", "-D", "data", "-k", here, "-h", "", "-p", "5432",
                     "-c", "fsync=off", "-c", "autovacuum=off",
                     "-c", "log_min_messages=panic") as server:
        _wait_until_it_answers(programs / "pg_isready", *address, "-d", "postgres")
        _run(programs / "pgbench", *address, "-i", "postgres")
        with _background(programs / "pgbench", *address, *load, "-T", "3600", "--log",
                         "postgres") as client:
            log = Path(f"pgbench_log.{client.pid}")
            _wait_until_it_answers("test", "-s", log)
            yield Server(server.pid, client.pid, _count_lines(log))


@contextlib.contextmanager
def redis() -> Iterator[Server]:
    """Under redis-benchmark's GET, with its fifty clients."""
    # Debian's redis-tools holds the server, which goes by its name, and starts no service.
    Path("redis-server").symlink_to(_find("redis-server", Path("/usr/bin/redis-check-rdb")))
    socket = Path("redis.sock").resolve()

    def served() -> float:
        stats = _run("redis-cli", "-s", socket, "info", "stats")
        return float(re.findall(r"total_commands_processed:(\d+)", stats)[0])

    with _background("./redis-server", "--port", "0", "--unixsocket", socket,
                     "--save", "") as server:
        _wait_until_it_answers("redis-cli", "-s", socket, "ping")
        with _background("redis-benchmark", "-s", socket, "-t", "get", "-n", "2000000000",
                         "-q") as client:
            yield Server(server.pid, client.pid, served)
