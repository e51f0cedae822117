"""What the target pays, as root and unprivileged, beside perftop's own estimate."""

import json
import math
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

import servers
from benchmarks import PERF_STAT_AND_RECORD, Settings, elapsed_ms, in_turns, workload
from machine_speed import mean_speed
from processes import UNPRIVILEGED, BenchError, Tool, running

USERS: dict[str, list[str]] = {"root": [], "unprivileged": UNPRIVILEGED}
PERF_RECORD = PERF_STAT_AND_RECORD[1]
SETTLE_S = 1.2
WATCHED_S = 1.2
ALONE_S = 0.5
RECORDING = Path("run.perftop")
LAYOUT = "  {:<44}{:>9}{:>15}{:>10}{:>10}{:>9}  {}"


@dataclass(frozen=True)
class Run:
    cost: float  # of one unit of the target's work, in any unit
    cpu: float = math.nan  # the same in CPU time, where `cost` is time that passes
    estimate: float = math.nan  # perftop's, in percent


def print_heading(title: str) -> None:
    print(f"\n{title}\n"
          + LAYOUT.format("", "slowdown", "range", "CPU time", "estimate", "perf", "target"))


def ratios(runs: Sequence[Run], alone: Sequence[Run]) -> list[float]:
    return [run.cost / base.cost for run, base in zip(runs, alone, strict=True)]


def print_row(name: str, alone: list[Run], ours: list[Run], theirs: list[Run],
              most: Callable[[float], float]) -> None:
    """`most` gives the highest slowdown that meets the target, from perf's."""
    def figure(ratio: float) -> str:
        return "" if math.isnan(ratio) else f"{ratio:.2f}"

    slowdowns = ratios(ours, alone)
    perf = median(ratios(theirs, alone))
    verdict = "met" if median(slowdowns) <= most(perf) else "MISSED"
    print(LAYOUT.format(name, figure(median(slowdowns)),
                        f"{min(slowdowns):.2f}-{max(slowdowns):.2f}",
                        figure(median(run.cpu / base.cpu for run, base in zip(ours, alone))),
                        figure(1 + median(run.estimate for run in ours) / 100), figure(perf),
                        f"<= {most(perf):.2f} {verdict}"), flush=True)


def with_loss(loss: float) -> float:
    """The slowdown at which this share of the throughput is lost."""
    return 1 / (1 - loss)


def take_estimates(settings: Settings) -> list[float]:
    """Those of the recording that the last run left: each interval's, and then the summary's."""
    if not RECORDING.exists():
        return [math.nan]
    lines = subprocess.run([settings.perftop, "--replay", RECORDING, "--format", "json"],
                           capture_output=True).stdout.splitlines()
    RECORDING.unlink()
    return [json.loads(line).get("overhead_percent") or 0 for line in lines] or [math.nan]


def perftop(settings: Settings, user: str, *options: str) -> list[str]:
    return [*USERS[user], str(settings.perftop), "--record", str(RECORDING), *options]


def perf_record(user: str) -> list[str]:
    return [*USERS[user], *PERF_RECORD, "-o", f"{user}.data"]


def load(server: servers.Server, seconds: float, tool: Tool | None = None) -> Run:
    """The time and the CPU time of a request, at a constant speed of the machine."""
    def look() -> tuple[float, float, float]:
        return (server.served(), time.monotonic(),
                server.cpu_seconds() + (tool.cpu_seconds() if tool else 0))

    before = look()
    speed = mean_speed(seconds)
    served, elapsed, cpu = (end - start for start, end in zip(before, look()))
    if not served:
        raise BenchError("the server's client has stopped")
    return Run(elapsed * speed / served, cpu * speed / served)


def serve(settings: Settings, server: servers.Server, watcher: list[str]) -> Run:
    """As a ratio to the moments just before and after, when nothing watches."""
    if not watcher:
        return Run(1, 1)
    before = load(server, ALONE_S)
    # perf follows no child that is already there, so each is named.
    with running([*watcher, "-p", ",".join(map(str, server.processes()))]) as tool:
        tool.wait_until_attached()
        time.sleep(SETTLE_S)
        watched = load(server, WATCHED_S, tool)
    after = load(server, ALONE_S)
    estimates = take_estimates(settings)
    return Run(watched.cost / fmean([before.cost, after.cost]),
               watched.cpu / fmean([before.cpu, after.cpu]), fmean(estimates[-3:-2] or estimates))


def rounds(settings: Settings, usual: int) -> int:
    return 1 if settings.quick else usual * settings.pairs


def postgresql(settings: Settings) -> None:
    """PostgreSQL under pgbench -S, attached"""
    print_heading("PostgreSQL: time for a query, over that without a tool (perf: perf record)")
    ways = [way for user in USERS for way in (
        perftop(settings, user), perftop(settings, user, "--off-cpu"), perf_record(user))]
    ways.insert(3, [])
    with servers.postgresql() as server:
        runs = in_turns(rounds(settings, 2), ways, lambda way: serve(settings, server, way))
    alone = runs.pop(3)
    for user, (usual, off_cpu, perf) in zip(USERS, (runs[:3], runs[3:])):
        print_row(user, alone, usual, perf, lambda _: with_loss(0.10))
        print_row(f"{user}, --off-cpu", alone, off_cpu, perf, lambda _: with_loss(0.15))


def compare(name: str, count: int, settings: Settings, most: Callable[[float], float],
            measure: Callable[[str, str], Run]) -> None:
    """`measure` takes a user and a tool: perftop, perf or none."""
    ways = [("root", "perf"), ("root", "perftop"), ("root", "none"),
            ("unprivileged", "perftop"), ("unprivileged", "perf")]
    runs = dict(zip(ways, in_turns(rounds(settings, count), ways, lambda way: measure(*way))))
    for user in USERS:
        print_row(f"{name}, {user}", runs["root", "none"], runs[user, "perftop"],
                  runs[user, "perf"], most)


def redis(settings: Settings) -> None:
    """redis-server under redis-benchmark, attached"""
    print_heading("redis: time for a request, over that without a tool (perf: perf record)")

    def measure(user: str, tool: str) -> Run:
        watchers: dict[str, list[str]] = {
            "perftop": perftop(settings, user), "perf": perf_record(user), "none": []}
        return serve(settings, server, watchers[tool])

    with servers.redis() as server:
        compare("GET", 2, settings, lambda perf: with_loss(max((1 - 1 / perf) / 3, 0.03)), measure)


def launch(settings: Settings, command: list[str], user: str, tool: str) -> Run:
    launchers: dict[str, list[str]] = {"perftop": perftop(settings, user, "--summary", "--"),
                                       "perf": [*perf_record(user), "--"], "none": []}
    launcher = launchers[tool]
    done = subprocess.run([*launcher, *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True)
    if "cpu_ns " not in done.stdout:
        raise BenchError(f"{tool} did not run {command[0]}: {done.stdout[-400:]}")
    cpu_ns = float(done.stdout.split("cpu_ns ")[1].split()[0])
    return Run(cpu_ns, cpu_ns, take_estimates(settings)[-1])


def launched(settings: Settings) -> None:
    """Launched programs that do nothing but switch, or map code"""
    print_heading("Launched: CPU time, over that without a tool (perf: perf record)")
    for name, program in (("ping-pong", "process_ping_pong"), ("40,000 mappings", "many_mappings")):
        command = [workload(program)]
        compare(name, 3, settings, lambda perf: 1.25 * perf,
                lambda user, tool: launch(settings, command, user, tool))


def creation(settings: Settings) -> None:
    """A program that does nothing but create threads, attached"""
    print_heading("Thread creation: run time, over that without a tool "
                  "(perf: perf stat and perf record together)")

    def measure(user: str, tool: str) -> Run:
        watchers: dict[str, list[list[str]]] = {
            "perftop": [perftop(settings, user)], "none": [],
            "perf": [[*USERS[user], *PERF_STAT_AND_RECORD[0]], perf_record(user)]}
        command = [*USERS[user], workload("create_threads"), "16000"]
        return Run(elapsed_ms(command, watchers[tool]), estimate=max(take_estimates(settings)))

    compare("16,000 threads", 2, settings, lambda perf: 1.1 * perf, measure)


BENCHMARKS: dict[str, Callable[[Settings], None]] = {
    benchmark.__name__: benchmark for benchmark in (postgresql, redis, launched, creation)
}
