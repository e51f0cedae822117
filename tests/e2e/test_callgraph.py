"""Call graphs are right without frame pointers, and say so when they are cut short."""

from pathlib import Path

import pytest

from harness import UNTHINNED, wait_until
from harness.symbols import (QUERY, Stacks, build_go, jit_map_of, needs, plugin, user_shares,
                             x86_only)

OPTIMISED = ["-O2", "-fomit-frame-pointer", "-fno-ipa-cp", "-fno-ipa-sra"]


@pytest.fixture
def stacks_of(perftop):
    def run(*command, method="auto"):
        return Stacks(perftop.run("--call-graph", method, *UNTHINNED, "--format", "folded",
                                  "--", *command).stdout)
    return run


def check_split(stacks):
    assert stacks.percent("main;split;often;leaf", of="leaf") == pytest.approx(75, abs=4), stacks
    assert stacks.percent("main;split;seldom;leaf", of="leaf") == pytest.approx(25, abs=4), stacks
    assert stacks.percent("[truncated]", of="leaf") < 1, stacks


@pytest.mark.both_users
def test_two_callers_without_frame_pointers(stacks_of, workload):
    check_split(stacks_of(workload("callers", *OPTIMISED), "split", 1500))


@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_two_callers_by_frame_pointers(stacks_of, workload, level):
    """At -O1 the leaf has no frame, so the kernel's chain skips its caller."""
    program = workload("callers", level)
    check_split(stacks_of(program, "split", 1500, method="fp"))


@pytest.mark.parametrize("flags", [["-static"], ["-fno-asynchronous-unwind-tables", "-gz"]],
                         ids=str)
def test_other_unwind_tables(stacks_of, workload, flags):
    stacks = stacks_of(workload("callers", *OPTIMISED, *flags), "split", 300)
    assert stacks.percent("__libc_start_main", "main;split;", of="leaf") > 98, stacks


@pytest.mark.quick
def test_total_percent_includes_callees(perftop, workload):
    summary = perftop.json("--summary", "--top", 0, "-g", *UNTHINNED, "--",
                           workload("callers", *OPTIMISED), "split", 500).summary
    assert summary.symbol("split")["total_percent"] > 95
    assert summary.symbol("split")["self_percent"] < 2
    assert user_shares(summary)["leaf"] > 90


def test_in_the_lab(lab):
    """arm64: the link register, signed return addresses, and a signal frame without CFI."""
    program = lab.workload("callers", *OPTIMISED, "-mbranch-protection=standard")
    stacks = Stacks(lab.run(f"perftop -g --format folded -- {program} split 1500").stdout)
    check_split(stacks)
    stacks = Stacks(lab.run(f"perftop -g --format folded -- {program} signal 100",
                            cpu="max,pauth-impdef=on").stdout)
    assert stacks.percent("main;raiser;", ";on_signal;leaf", of="leaf") > 98, stacks
    program = lab.workload("callers", "-O1", "-fno-omit-frame-pointer")
    stacks = Stacks(lab.run(f"perftop -g --format folded -- {program} roomy 100 3").stdout)
    assert stacks.percent("main;rooms;roomy;roomy;roomy;leaf", of="leaf") > 98, stacks


@pytest.mark.parametrize("mode, parts", [
    ("signal", ["main;raiser;", ";on_signal;leaf"]),
    ("thread", [";thread_body;leaf"]),
    ("realigned", ["main;realigned;leaf"]),
    ("recursion", ["main;recursion;" + 30 * "recurse;" + "leaf"]),
])
def test_whole_stacks(stacks_of, workload, mode, parts):
    stacks = stacks_of(workload("callers", *OPTIMISED), mode, 300, 30)
    assert stacks.percent(*parts, of="leaf") > 98, stacks
    assert stacks.percent("[truncated]", of="leaf") < 2, stacks


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-gdwarf-5"]), ("gcc", ["-gdwarf-4", "-gz"]), ("gcc", ["-flto"]),
    pytest.param("clang", [], marks=needs("clang"))], ids=str)
def test_inlined_frames(stacks_of, workload, compiler, flags):
    stacks = stacks_of(workload("callers", "-O2", *flags, compiler=compiler), "inlined", 300)
    assert stacks.percent("main;host;outer_inlined;inner_inlined;leaf", of="leaf") > 98, stacks


@pytest.mark.parametrize("method", ["dwarf", "fp"])
def test_a_stack_too_deep_is_marked(stacks_of, workload, method):
    stacks = stacks_of(workload("callers", "-O0"), "recursion", 300, 5000, method=method)
    assert stacks.percent("[truncated];recurse;recurse", of="leaf") > 98, stacks


@pytest.mark.quick
def test_frame_pointers_lead_past_the_end_of_the_copy(stacks_of, workload):
    stacks = stacks_of(workload("callers", "-O1"), "roomy", 300, 3)
    assert stacks.percent("main;rooms;roomy;roomy;roomy;leaf", of="leaf") > 98, stacks
    assert stacks.percent("[truncated]", of="leaf") < 2, stacks
    stacks = stacks_of(workload("callers", *OPTIMISED), "roomy", 300, 3)
    assert stacks.percent("[truncated];roomy;leaf", of="leaf") > 98, stacks


@needs("g++")
def test_inlined_frames_without_a_mangled_name_have_their_scopes(stacks_of, workload):
    stacks = stacks_of(workload("overloads.cpp", "-O1"))
    ring = "(anonymous namespace)::Till::ring"
    assert stacks.percent(f"main;{ring};{ring}::{{lambda}}::operator()", of="operator()") > 98


@x86_only
@pytest.mark.parametrize("depth", [3, 200])
def test_frame_pointers_that_are_missing_never_pass_for_a_whole_stack(stacks_of, workload, depth):
    stacks = stacks_of(workload("callers", *OPTIMISED), "recursion", 300, depth, method="fp")
    whole = stacks.percent("main;recursion;" + depth * "recurse;" + "leaf", of="leaf")
    assert whole + stacks.percent("[truncated];recurse", of="leaf") > 98, stacks


@pytest.mark.root
def test_kernel_and_user_frames_are_joined(stacks_of, workload):
    stacks = stacks_of(workload("callers", *OPTIMISED), "kernel", 300)
    assert stacks.percent("main;reader;", "vfs_read") > 80, stacks


@pytest.mark.parametrize("mode, leaf", [("clock", "clock_gettime"), ("stub", "sched_getcpu"),
                                        ("unsized", "unsized_loop"), ("remapped", "hot_static")])
def test_through_code_of_other_kinds(stacks_of, workload, mode, leaf):
    stacks = stacks_of(workload("loader", *OPTIMISED), mode, 300, plugin(workload))
    assert stacks.percent("__libc_start_main", "run_for", of=leaf) > 98, stacks


@needs("sqlite3")
@pytest.mark.both_users
def test_the_stacks_of_sqlite3_are_whole(stacks_of):
    stacks = stacks_of("sqlite3", ":memory:", QUERY)
    assert stacks.percent("__libc_start_main") >= 98, stacks


@needs("node")
def test_through_jit_code(perftop, workdir):
    script = """function grind(s) { for (let i = 0; i < 1e6; i++) s = (s * 31 + i) | 0; return s }
                function drive() { for (let n = 0; n < 200; n++) globalThis.sink = grind(n) }
                require('fs').writeFileSync('pid', String(process.pid)); drive()"""
    result = perftop.run("-g", "--format", "folded", "--native-only", "--", "node",
                         "--perf-basic-prof", "--no-turbo-inlining",
                         "--interpreted-frames-native-stack", "-e", script)
    jit_map_of((workdir / "pid").read_text()).unlink()
    assert Stacks(result.stdout).percent("drive", "v8::Function::Call", of="grind") > 90


@needs("go")
@pytest.mark.parametrize("flags, method", [([], "auto"), (["-ldflags=-s -w"], "auto"), ([], "fp")],
                         ids=str)
def test_go(stacks_of, test_dir, flags, method):
    stacks = stacks_of(build_go(test_dir, *flags), method=method)
    assert all(stack.count("runtime.main;") <= 1 for stack in stacks.weights), stacks
    assert stacks.percent("runtime.main;main.main;main.grind", of="main.grind") > 95, stacks
    assert stacks.percent("[truncated]", of="main.grind") < 5, stacks


@x86_only
@pytest.mark.root
@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], OPTIMISED], ids=str)
def test_a_thread_that_was_already_blocked(perftop, workload, spawn, flags):
    """Only its pc and stack pointer are known, so frame pointers must be worked out."""
    target = spawn(workload("loader", *flags), "clock", 1, env={"WORKLOAD_GATED": 1})
    target.wait_for("ready")
    wait_until(lambda: Path(f"/proc/{target.pid}/syscall").read_text().startswith("0 "))
    result = perftop.run("--off-cpu", "--format", "folded", "--duration", 0.2, "-p", target.pid)
    assert Stacks(result.stdout).percent("__libc_start_main", "gate_before_work") > 99
