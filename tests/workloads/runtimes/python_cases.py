"""Python programs with known profiles. usage: python_cases.py CASE CPU_SECONDS [THREADS]

Most cases spend 75% of their time in `heavy` and 25% in `light`. With WORKLOAD_GATED set, the work
stands between the gates of tests/workloads/workload.h.
"""

import hashlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

BLOCK = bytes(30_000)
# Turns of one length could keep step with the samples, on a machine of just the right speed.
TURNS = [500 + turn * turn * 37 % 1001 for turn in range(100)]


def heavy(rounds: int) -> int:
    total = 0
    for i in range(rounds):
        total += i * i % 7  # the hot line
    return total


def light(rounds: int) -> int:
    total = 0
    for i in range(rounds):
        total += i * i % 7
    return total


def first(rounds: int) -> None:
    for _ in range(3):
        heavy(rounds)


def second(rounds: int) -> None:
    light(rounds)


def split(rounds: int = 20_000) -> None:
    first(rounds)
    second(rounds)


def alternate() -> None:
    """About 50 microseconds in each call."""
    for rounds in TURNS:
        split(rounds)


def hash_first() -> None:
    hashlib.sha512(BLOCK)
    hashlib.sha512(BLOCK)
    hashlib.sha512(BLOCK)


def hash_second() -> None:
    hashlib.md5(BLOCK)


def extension() -> None:
    """Each caller has a hash of its own, so the native leaf tells which one is right."""
    for _ in range(100):
        hash_first()
        hash_second()


def produce() -> Iterator[int]:
    for rounds in TURNS:
        heavy(rounds)
        heavy(rounds)
        heavy(rounds)
        yield rounds


def generators() -> None:
    for rounds in produce():
        light(rounds)


class Pause:
    def __await__(self) -> Iterator[None]:
        yield


async def first_task() -> None:
    for rounds in TURNS:
        first(rounds)
        await Pause()


async def second_task() -> None:
    for rounds in TURNS:
        second(rounds)
        await Pause()


def coroutines() -> None:
    tasks = [first_task(), second_task()]
    for _ in range(100):
        for task in tasks:
            task.send(None)


def deep(depth: int = 100) -> None:
    """Through C at every level, so that the native stack outgrows its copy."""
    if depth:
        list(map(deep, [depth - 1]))
    else:
        for _ in range(50):
            split()


def generated() -> None:
    """Code objects that are freed at once, so that the next one takes their place."""
    for name, rounds in ("heavy", 300_000), ("light", 100_000):
        scope: dict[str, Any] = {}
        exec(f"def {name}():\n for i in range({rounds}): i * i % 7", scope)
        scope.pop(name)()


def fetch() -> None:
    time.sleep(0.03)


def store() -> None:
    time.sleep(0.01)


def sleeps() -> None:
    fetch()
    store()


def repeat(work: Callable[[], None], seconds: float) -> None:
    clock = time.monotonic if work in (sleeps, locked) else time.process_time
    until = clock() + seconds
    while clock() < until:
        work()


def gate(word: str) -> None:
    if "WORKLOAD_GATED" in os.environ:
        print(word, flush=True)
        sys.stdin.readline()


def in_threads(work: Callable[[], None], seconds: float, count: int) -> None:
    threads = [threading.Thread(target=repeat, args=(work, seconds)) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


LOCK = threading.Lock()


def locked() -> None:
    with LOCK:
        time.sleep(0.01)
    time.sleep(0.0005)


def forked(seconds: float) -> None:
    child = os.fork()
    if not child:
        repeat(split, seconds)
        os._exit(0)
    os.waitpid(child, 0)


def main() -> None:
    case, seconds = sys.argv[1], float(sys.argv[2])
    gate("ready")
    began = time.monotonic_ns()
    if case == "forked":
        forked(seconds)
    elif case == "fixed":
        for _ in range(int(seconds * 250)):
            split()
    elif len(sys.argv) > 3:
        in_threads(globals()[case], seconds, int(sys.argv[3]))
    else:
        repeat(globals()[case], seconds)
    gate(f"elapsed_ns {time.monotonic_ns() - began}\ndone")


main()
