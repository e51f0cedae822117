"""Code gets its right name, however it came into memory, and never a wrong one."""

import os
import re
import shutil
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import PATIENCE_S, UNTHINNED, wait_until
from harness.attaching import profile_until, start_gated
from harness.symbols import (QUERY, attach, build_go, build_rust, jit_map_of, needs, plugin,
                             profile, symbols_of, tool, user_shares, watch_to_the_end, x86_only)
from harness.workloads import source_of


def in_namespaces(spawn, *flags):
    command = ["unshare", "--kill-child", "--fork", *flags]
    if spawn.run(*command, "true", status=None).returncode:
        pytest.skip("namespaces cannot be created here")
    return command


def child_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()[0])


@pytest.mark.parametrize("flags", [
    ["-pie"], ["-no-pie"], ["-static"], ["-Wl,--section-start=.text=0x40000"],
    ["-Wl,-z,noseparate-code"], pytest.param(["-fuse-ld=lld"], marks=needs("ld.lld"))], ids=str)
def test_every_layout_gives_the_same_names(perftop, workload, flags):
    shares = user_shares(profile(perftop, workload("split", *flags), 300))
    assert (shares["heavy"], shares["light"]) == pytest.approx((75, 25), abs=6)


@pytest.mark.quick
def test_a_stripped_function_is_one_row_and_the_export_before_it_gets_nothing(perftop, workload):
    start = symbols_of(plugin(workload))["hot_static"]
    summary = profile(perftop, workload("loader"), "library", 300,
                      plugin(workload, "hot_static", "-s"))
    shares = user_shares(summary)
    assert shares[f"hot_static.so+{start:#x}"] > 90 and "never_called" not in shares
    assert any("hot_static.so is stripped" in notice for notice in summary["notices"])


@pytest.mark.both_users
@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_a_program_that_is_gone_keeps_its_names(perftop, workload, spawn, workdir, fate):
    program = Path(shutil.copy(workload("split"), workdir))
    target = start_gated(spawn, program, 300)
    program.unlink()
    if fate == "replaced":
        shutil.copy(workload("loader"), program)
    assert user_shares(watch_to_the_end(perftop, target))["heavy"] == pytest.approx(75, abs=6)


@pytest.mark.both_users
def test_a_replaced_library_never_gets_the_new_names(perftop, workload, spawn, workdir, user):
    library = Path(shutil.copy(plugin(workload, "old_name"), workdir))
    target = start_gated(spawn, workload("loader"), "library", 300, library)
    start = symbols_of(library)["old_name"]
    os.replace(shutil.copy(plugin(workload, "new_name"), workdir), library)
    shares = user_shares(watch_to_the_end(perftop, target))
    assert "new_name" not in shares
    if user.uid == 0:
        assert shares["old_name"] > 90
    else:  # Only its memory is left, and where tracing is restricted, not even that.
        assert max(shares[f"old_name.so+{at:#x}"] for at in (start, start & ~0xfff)) > 90


def test_a_short_program_that_is_deleted_at_once_is_named(perftop, workload):
    script = f"for i in 1 2 3 4; do cp {workload('split')} short; ./short 60; rm short; done"
    # User mode only, since reading the kernel's names can outlast the first of these programs.
    result = perftop.json("--summary", "--top", 0, "-s", "cpu-clock:u", "--", "sh", "-c", script)
    assert user_shares(result.summary)["heavy"] > 65


def test_a_library_overwritten_in_place_gets_each_name_in_turn(perftop, workload):
    script = "; ".join(f"cat {plugin(workload, name)} >same.so; {workload('loader')} library 300 "
                       "./same.so" for name in ("first", "other"))
    shares = user_shares(profile(perftop, "sh", "-c", script))
    assert (shares["first"], shares["other"]) == pytest.approx((50, 50), abs=10)


def test_two_libraries_at_one_address_get_half_each(perftop, workload):
    shares = user_shares(profile(perftop, workload("loader"), "alternate", 600,
                                 plugin(workload, "first"), plugin(workload, "other")))
    assert (shares["first"], shares["other"]) == pytest.approx((50, 50), abs=8)


@pytest.mark.root
@pytest.mark.parametrize("mount", ["mount --bind inside outside",
                                   "mount -t overlay -o lowerdir=inside:outside none outside"])
@pytest.mark.parametrize("how", ["launched", "attached"])
def test_a_container_gets_the_inside_names(perftop, workload, spawn, workdir, mount, how):
    for name in ("inside", "outside"):
        (workdir / name).mkdir()
        shutil.copy(plugin(workload, name), workdir / name / "lib.so")
    shell = [*in_namespaces(spawn, "--mount", "--pid"), "sh", "-c"]
    if spawn.run(*shell, mount, status=None).returncode:
        pytest.skip(f"cannot {mount}")
    command = [*shell, f"{mount} && exec {workload('loader')} library 300 outside/lib.so"]
    if how == "launched":
        summary = profile(perftop, *command)
    else:
        target = start_gated(spawn, *command)
        summary = watch_to_the_end(perftop, target, child_of(target))
    assert user_shares(summary)["inside"] > 80 and "outside" not in user_shares(summary)


@pytest.mark.both_users
@pytest.mark.parametrize("mode", ["memfd", "remapped", "orphan"])
@pytest.mark.parametrize("how", ["launched", "attached"])
def test_other_ways_of_loading(perftop, workload, spawn, user, mode, how):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if mode == "remapped" and user.uid and scope.exists() and int(scope.read_text()):
        pytest.skip("a copy of a library is recognised by reading its memory")
    command = [workload("loader"), mode, 300, plugin(workload)]
    summary = (profile(perftop, *command) if how == "launched"
               else watch_to_the_end(perftop, start_gated(spawn, *command)))
    assert user_shares(summary)["hot_static"] > 90


def test_a_library_inside_an_archive(perftop, workload, workdir):
    library = plugin(workload)
    (workdir / "app.apk").write_bytes(b"PK\3\4".ljust(65536) + library.read_bytes())
    summary = profile(perftop, workload("loader"), "archive", 300, "app.apk",
                      symbols_of(library)["run"])
    assert user_shares(summary)["hot_static"] > 90


def test_generated_code_is_not_named_after_an_unloaded_library(perftop, workload):
    summary = profile(perftop, workload("loader"), "reused", 300, plugin(workload))
    assert user_shares(summary)["[jit]"] > 90
    assert any("perf-PID.map" in notice for notice in summary["notices"])


@pytest.mark.both_users
def test_a_jit_map_is_followed_and_the_latest_entry_wins(perftop, workload, spawn):
    target = start_gated(spawn, workload("loader"), "jit", 300)
    try:
        watcher = attach(perftop, target.pid)
        target.send()
        target.wait_for("ready")
        while watcher.read_report()["sampling"]["samples"] == 0:
            pass
        while watcher.read_report()["sampling"]["samples"] > 0:
            pass
        target.finish(input="\n")
        shares = user_shares(watcher.finish().summary)
    finally:
        jit_map_of(target.pid).unlink(missing_ok=True)
    assert (shares["jit_first"], shares["jit_second"]) == pytest.approx((50, 50), abs=12)


@pytest.mark.root
def test_a_jit_map_is_found_under_the_inner_pid(perftop, workload, spawn):
    script = f"cd {workload('loader').parent}; mount -t tmpfs none /tmp; exec ./loader jit 200"
    target = start_gated(spawn, *in_namespaces(spawn, "--mount", "--pid"), "sh", "-c", script)
    watcher = attach(perftop, child_of(target))
    target.send()
    wait_until(lambda: any(row["name"] == "jit_first" for row in watcher.read_report()["symbols"]))


@pytest.mark.root
@pytest.mark.parametrize("flaw", ["fifo", "link", "stranger", "stale"])
def test_a_doubtful_jit_map_is_ignored(perftop, workload, spawn, workdir, flaw):
    target = spawn(workload("loader"), "jit", 0, env={"WORKLOAD_NO_MAP": 1})
    line = f"{target.wait_for('at ').split()[1]} 10 planted\n"
    path = jit_map_of(target.pid)
    path.unlink(missing_ok=True)
    try:
        if flaw == "fifo":
            os.mkfifo(path)
        elif flaw == "link":
            path.symlink_to(workdir / "map")
            (workdir / "map").write_text(line)
        else:
            path.write_text(line)
        if flaw == "stranger":
            os.chown(path, 12345, 12345)
        if flaw == "stale":
            os.utime(path, (time.time() - 3600,) * 2)
        summary = profile_until(perftop, 200, "-p", target.pid)
    finally:
        path.unlink()
    assert user_shares(summary)["[jit]"] > 90


@needs("node")
@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(perftop, flag):
    """node buffers 2 MB of its jitdump, so the script compiles more than that before its work."""
    script = """function grind(s) { for (let i = 0; i < 1e5; i++) s = (s * 31 + i) | 0; return s }
                for (let turn = 0; turn < 500; turn++) globalThis.sink = grind(turn)
                for (let n = 0; n < 4000; n++) eval(`(function ${'f'.repeat(500)}${n}() {})()`)
                for (let turn = 0; turn < 2000; turn++) globalThis.sink = grind(turn)"""
    summary = perftop.json("--summary", "--top", 0, "--native-only", "--", "node", flag,
                           "--interpreted-frames-native-stack", "--no-turbo-inlining", "-e",
                           script).summary
    jit_map_of(summary["target"]["pids"][0]).unlink(missing_ok=True)
    assert "grind" in user_shares(summary).most_common(1)[0][0]


@needs("java", "jcmd")
def test_java_is_named_once_jcmd_has_written_its_map(perftop, spawn, workdir):
    target = spawn("java", "-XX:-Inline", shutil.copy(source_of("Mill.java"), workdir))
    target.wait_for("ready")
    watcher = perftop.start("--native-only", "--format", "json", "--top", 0, "-d", 0.1,
                            "-p", target.pid)
    wait_until(lambda: any(f"jcmd {target.pid} Compiler.perfmap" in notice
                           for notice in watcher.read_report()["notices"]))
    try:
        spawn.run("jcmd", target.pid, "Compiler.perfmap")
        wait_until(lambda: any("Mill.grind" in row["name"] and row["self_percent"] > 50
                               for row in watcher.read_report()["symbols"]))
    finally:
        jit_map_of(target.pid).unlink(missing_ok=True)


def test_the_vdso(perftop, workload):
    rows = profile(perftop, workload("loader"), "clock", 300)["symbols"]
    hottest = next(row for row in rows if row["module"] == "[vdso]")
    assert "clock_gettime" in hottest["name"]


@pytest.mark.parametrize("flags", [
    ["-Wl,-z,lazy"], ["-Wl,-z,now", "-s"],
    pytest.param(["-fcf-protection", "-Wl,-z,ibtplt"], marks=x86_only),
    pytest.param(["-fuse-ld=lld"], marks=needs("ld.lld"))], ids=str)
def test_plt_stubs(perftop, spawn, workload, flags):
    """A stub is one jump, which a timer may never hit, so a breakpoint takes the samples."""
    program = workload("loader", "-fPIE", "-pie", *flags)
    [offset] = re.findall(r"^(\w+) <sched_getcpu@plt>:", tool("objdump", "-d", program), re.M)
    target = spawn(program, "stub", 0)
    maps = Path(f"/proc/{target.pid}/maps")
    wait_until(lambda: "libc" in maps.read_text(), "the program to be loaded")
    event = f"mem:{int(maps.read_text().partition('-')[0], 16) + int(offset, 16):#x}:x:u"
    summary = perftop.json("--summary", "--duration", 0.5, "-e", f"task-clock,{event}", "-p",
                           target.pid).summary
    if summary.event(event)["status"] == "not_supported":
        pytest.skip("this machine has no hardware breakpoints")
    assert [row["name"] for row in summary["symbols"]
            if row["counts"].get(event)] == ["sched_getcpu@plt"]


def test_the_function_behind_a_stub(perftop, workload):
    assert user_shares(profile(perftop, workload("loader"), "stub", 300))["sched_getcpu"] > 0


def test_assembly_without_a_size(perftop, workload):
    assert user_shares(profile(perftop, workload("loader"), "unsized", 300))["unsized_loop"] > 90


@x86_only
def test_a_32_bit_process(perftop, workload, spawn):
    try:
        target = spawn(workload("freestanding", "-m32", "-nostdlib", "-static", "-Wl,-e,outer"))
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    result = perftop.run("-g", "--format", "folded", "--duration", 0.3, "-p", target.pid)
    assert ";outer;inner " in result.stdout


@needs("g++")
def test_a_very_long_cpp_name(perftop, workload):
    names = user_shares(profile(perftop, workload("templates.cpp", "-O2")))
    assert any(re.fullmatch(r"Grinder<Tag<0>, .*Tag<399> >::grind", name) for name in names)
    assert not any(name.startswith("_Z") for name in names)


@needs("g++")
def test_only_overloads_show_their_parameters(perftop, workload):
    names = user_shares(profile(perftop, workload("overloads.cpp", "-O1")))
    assert {"shop::weigh(int)", "shop::weigh(double)", "shop::wrap"} <= set(names)


@needs("rustc")
@pytest.mark.parametrize("mangling", ["default", "v0"])
def test_rust(perftop, test_dir, mangling):
    flags = ["-Csymbol-mangling-version=v0"] if mangling == "v0" else []
    hottest = user_shares(profile(perftop, build_rust(test_dir, *flags))).most_common(1)[0][0]
    assert re.fullmatch(r"<?mill::Mill<(T|u64)>>?::grind", hottest)


@needs("go")
def test_stripped_go(perftop, test_dir):
    program = build_go(test_dir, "-ldflags=-s -w")
    assert user_shares(profile(perftop, program))["main.grind"] > 80


@pytest.mark.root
def test_kernel_functions_are_in_kallsyms(perftop, workload):
    known = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()
             if int(line.split()[0], 16)}
    if not known:
        pytest.skip("kernel addresses are hidden")
    rows = [row for row in profile(perftop, workload("callers"), "kernel", 300)["symbols"]
            if row["kernel"]]
    assert sum(row["self_percent"] for row in rows if row["name"] in known) > 80


@pytest.mark.root
def test_a_bpf_program(perftop, workload, spawn):
    exported = Path("/proc/sys/net/core/bpf_jit_kallsyms")
    if spawn.run(workload("bpf_filter"), 0, status=None).returncode or not exported.exists() \
            or exported.read_text() != "1\n":
        pytest.skip("BPF programs cannot be loaded, or are not in kallsyms")
    summary = watch_to_the_end(perftop, start_gated(spawn, workload("bpf_filter"), 300))
    assert summary["symbols"][0]["name"].endswith("_busy_filter")
    assert summary["symbols"][0]["module"] == "[bpf]"


def test_a_hidden_kernel_is_one_row_with_a_reason(lab):
    program = lab.workload("callers")
    summary = lab.run("echo 2 >/proc/sys/kernel/kptr_restrict\n"
                      f"perftop --format json --summary -- {program} kernel 300").summary
    assert [row["name"] for row in summary["symbols"] if row["kernel"]] == ["[kernel]"]
    assert any("kptr_restrict" in notice for notice in summary["notices"])


def perf_shares(spawn, data):
    """What user_shares would say of a recording of perf's, for the code that perf can name."""
    report = spawn.run("perf", "report", "-i", data, "--stdio", "--sort", "sym", "-q").stdout
    shares = Counter()
    for percent, name in re.findall(r"([\d.]+)%\s+\[\.\] (.*?)(?:\s+-\s+-)?\s*$", report, re.M):
        shares[name] += float(percent)
    return shares


PROGRAMS = {
    "sqlite3": lambda workload, directory: ["sqlite3", ":memory:", QUERY],
    "python3": lambda workload, directory: [
        sys.executable, "-c", "for n in range(12): sorted({str(i): i for i in range(200000)})"],
    "node": lambda workload, directory: [
        "node", "--jitless", "-e",
        "for (let n = 0; n < 40; n++) JSON.parse(JSON.stringify("
        "Array.from({length: 30000}, (_, i) => ({i, s: 'x' + i}))))"],
    "g++": lambda workload, directory: [workload("templates.cpp", "-O2")],
    "rustc": lambda workload, directory: [build_rust(directory)],
}


@needs("perf")
@pytest.mark.parametrize("name", [pytest.param(name, marks=needs(name)) for name in PROGRAMS])
def test_the_top_ten_agree_with_perf(perftop, workload, spawn, test_dir, name):
    """Both watch the same run, so only sampling error separates them. The rates are high enough
    for the bound to be five times that error."""
    command = PROGRAMS[name](workload, test_dir)
    target = spawn("sh", "-c", 'read -r _; exec "$@"', "sh", *command)
    watcher = attach(perftop, target.pid, "--native-only", "-F", 3989, *UNTHINNED)
    recorder = spawn("perf", "record", "-N", "-e", "cpu-clock:u", "-F", 4999, "-o", "perf.data",
                     "-D", -1, "--control", "fd:0,1", "-p", target.pid)
    recorder.send("enable\n")
    recorder.wait_for("ack")
    target.finish(input="\n")
    ours = user_shares(watcher.finish().summary)
    recorder.terminate()
    recorder.wait(PATIENCE_S)  # perf writes no recording if its control pipe closes first
    theirs = perf_shares(spawn, "perf.data")
    assert theirs, recorder.stderr_text
    for symbol, percent in theirs.most_common(10):
        # Left out: code that perf cannot name, or does not demangle, or cuts short.
        if re.match(r"0x|_Z|_R|.*@", symbol) or len(symbol) > 200:
            continue
        # glibc gives each of these one address under several names.
        aliases = {symbol, symbol.lstrip("_"), symbol.replace("memmove", "memcpy"),
                   {"cfree": "free"}.get(symbol)}
        aliases.add(symbol.partition("(")[0])  # a later perf keeps some parameter lists
        share = sum(ours[name] for name in ours
                    if name in aliases or name.startswith(f"{symbol}("))  # an overload
        assert share == pytest.approx(percent, abs=2.5 + percent / 5), (symbol, ours)
