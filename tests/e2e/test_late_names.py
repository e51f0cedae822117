"""A JIT map that comes late names the samples before it, and scripts that perftop cannot name get
advice that is true."""

import re

import pytest

from harness import wait_until
from harness.symbols import jit_map_of, needs, profile, user_shares


def shows_jit(report):
    return any(row["name"] == "[jit]" for row in report["symbols"])


@pytest.mark.parametrize("filler", [0, pytest.param(900000, marks=pytest.mark.no_sanitizer)])
def test_a_late_map_names_the_earlier_samples(perftop, workload, spawn, workdir, filler):
    target = spawn(workload("loader"), "jit", 0, env={"WORKLOAD_NO_MAP": 1})
    address = target.wait_for("at ").split()[1]
    path = jit_map_of(target.pid)
    watcher = perftop.start("--format", "json", "--top", 0, "-d", 0.1, "--record", "run.ptop",
                            "-p", target.pid)
    wait_until(lambda: any("perf-PID.map" in notice for notice in watcher.read_report()["notices"]))
    try:
        others = "".join(f"{0x1000 + 16 * i:x} 10 {'filler':<50}{i}\n" for i in range(filler))
        path.write_text(f"{others}{address} 10 latecomer\n")
        wait_until(lambda: not shows_jit(watcher.read_report()))
        watcher.read_report()
        watcher.terminate()
        summary = watcher.finish().summary
    finally:
        path.unlink()
    assert user_shares(summary)["latecomer"] > 90 and not shows_jit(summary)
    assert not any(re.search(r"\bmap\b", notice) for notice in summary["notices"])
    replayed = perftop.json("--summary", "--top", 0, "--replay", "run.ptop").summary
    assert replayed["symbols"] == summary["symbols"]


@needs("java")
@pytest.mark.no_sanitizer
def test_a_map_that_is_written_at_exit(perftop, workdir):
    (workdir / "Late.java").write_text("""class Late {
        static long spin(long x) {
            for (int i = 0; i < 1000000; i++) x = x * 31 % 1000003;
            return x;
        }
        public static void main(String[] a) {
            long x = 1;
            for (int i = 0; i < 150; i++) x += spin(x);
            System.exit(x == 0 ? 1 : 0);
        } }""")
    summary = perftop.json("--summary", "--top", 0, "--native-only", "--", "java",
                           "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
                           "-XX:-Inline", "Late.java").summary
    jit_map_of(summary["target"]["pids"][0]).unlink()
    shares = user_shares(summary)
    assert "Late.spin" in shares.most_common(1)[0][0] and shares["[jit]"] < 5


@needs("perl")
@pytest.mark.no_sanitizer
def test_perl_is_not_sent_for_debug_packages(perftop):
    notices = profile(perftop, "perl", "-e", "do { $x += $_ for 1 .. 1e5 } until times > 0.3")[
        "notices"]
    assert any("Perl functions are not shown" in notice for notice in notices)
    assert not any("debug package" in notice for notice in notices)
