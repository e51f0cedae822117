"""Names and stacks from less usual compilers, linkers, C libraries and ways to split DWARF."""

import shutil
from pathlib import Path
from struct import pack_into, unpack_from

import pytest

from harness import wait_until
from harness.symbols import Stacks, line_of, needs, plugin, profile, tool, user_shares, x86_only
from harness.workloads import source_of

INLINED = "main;host;outer_inlined;inner_inlined;leaf"
plain_only = pytest.mark.no_sanitizer("other tests here run the same code")


def stacks_of(perftop, *command):
    return Stacks(perftop.run("--format", "folded", "--", *command).stdout)


def build_split(directory, compiler, *flags):
    """Another unit comes first, so that this one's tables do not start their sections."""
    for name in ("namesakes_other", "callers"):
        tool(compiler, "-O2", "-g", "-gsplit-dwarf", "-D_GNU_SOURCE", *flags, "-c", source_of(name),
             cwd=directory)
    tool(compiler, "namesakes_other.o", "callers.o", "-pthread", "-o", "app", cwd=directory)
    return directory / "app"


@pytest.mark.parametrize("compiler, version, packer", [
    pytest.param("gcc", 5, None, marks=plain_only),
    pytest.param("gcc", 4, "dwp", marks=needs("dwp")),
    pytest.param("clang", 5, "llvm-dwp", marks=[needs("clang", "llvm-dwp"), plain_only])])
def test_split_dwarf(perftop, workdir, compiler, version, packer):
    program = build_split(workdir, compiler, f"-gdwarf-{version}")
    if packer:
        units = list(workdir.glob("*.dwo"))
        tool(packer, *units, "-o", workdir / "app.dwp")
        for unit in units:
            unit.unlink()
    summary = perftop.json("--summary", "-g", "--record", "run.perftop", "--", program, "inlined",
                           150).summary
    source = source_of("callers")
    row = summary.symbol("inner_inlined")
    assert (row["file"], row["line"]) == (str(source), line_of(source, "void inner_inlined"))
    stacks = Stacks(perftop.run("--replay", "run.perftop", "--format", "folded").stdout)
    assert stacks.percent(INLINED, of="leaf") > 95, stacks


@plain_only
def test_a_dwo_file_of_another_build_is_not_used(perftop, workdir):
    program = shutil.copy(build_split(workdir, "gcc"), workdir / "old")
    build_split(workdir, "gcc", "-Dinner_inlined=renamed")
    stacks = stacks_of(perftop, program, "inlined", 100)
    assert stacks.percent("main;host;leaf", of="leaf") > 95, stacks


@plain_only
@pytest.mark.root
def test_a_debug_file_inside_a_chroot(perftop, workload, spawn, workdir):
    debug = workdir / "usr/lib/debug/app.debug"
    debug.parent.mkdir(parents=True)
    program = workload("callers", "-static")
    tool("objcopy", "--only-keep-debug", program, debug)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program, workdir / "app")
    target = spawn("chroot", workdir, "/app", "split", 60000)
    wait_until(lambda: Path(f"/proc/{target.pid}/comm").read_text() == "app\n")
    summary = perftop.json("--summary", "--duration", 0.3, "-p", target.pid).summary
    assert user_shares(summary)["leaf"] > 80


@plain_only
def test_an_outdated_version_does_not_name_a_function(perftop, workload, workdir):
    """As in libm, where pow10 is an old name of exp10."""
    (workdir / "old.h").write_text('__asm__(".symver hot_current, h@OLD");')
    (workdir / "versions").write_text("OLD {}; NEW { global: *; } OLD;")
    tool("gcc", "-O1", "-shared", "-fPIC", "-s", "-D_GNU_SOURCE", "-DHOT=hot_current", "-Dstatic=",
         "-include", "old.h", "-Wl,--version-script=versions", source_of("plugin"), "-o", "lib.so",
         cwd=workdir)
    summary = profile(perftop, workload("loader"), "library", 100, workdir / "lib.so")
    assert user_shares(summary)["hot_current"] > 80


@plain_only
def test_more_sections_than_the_header_can_count(perftop, workload, workdir):
    """The table of sections is moved to the end, and padded with empty ones."""
    image = bytearray(plugin(workload).read_bytes())
    (offset,), (count, names) = unpack_from("Q", image, 0x28), unpack_from("HH", image, 0x3c)
    table = image[offset:offset + 64 * count] + bytes(64 * (70000 - count))
    pack_into("QI", table, 0x20, 70000, names)
    pack_into("Q", image, 0x28, len(image))
    pack_into("HH", image, 0x3c, 0, 0xffff)
    (workdir / "lib.so").write_bytes(image + table)
    summary = profile(perftop, workload("loader"), "library", 100, workdir / "lib.so")
    assert user_shares(summary)["hot_static"] > 80


@plain_only
@needs("musl-gcc")
@pytest.mark.parametrize("flags", [[], ["-static"]], ids=str)
def test_a_musl_stack_that_reaches_main_is_whole(perftop, workload, flags):
    program = workload("namesakes", source_of("namesakes_other"), *flags, compiler="musl-gcc")
    stacks = stacks_of(perftop, program)
    assert stacks.percent("main;", of="helper") > 95, stacks
    assert stacks.percent("[truncated]", of="helper") < 5, stacks


@plain_only
@needs("musl-gcc")
def test_musl_is_not_answered_with_glibcs_packages(perftop, workdir):
    (workdir / "sort.c").write_text("""
        #include <stdlib.h>
        #include <string.h>
        static char items[30000][64];
        int main(void) {
            for (int round = 0; round < 12; round++) {
                for (int i = 0; i < 30000; i++)
                    items[i][0] = rand();
                qsort(items, 30000, 64, (int (*)(const void *, const void *))strcmp);
            }
        }""")
    tool("musl-gcc", "-O1", "sort.c", "-o", "sort", cwd=workdir)
    advice = "\n".join(perftop.json("--summary", "-F", 5000, "--", "./sort").summary["notices"])
    assert "musl-dbg" in advice and "libc6" not in advice


@plain_only
@x86_only
def test_a_handler_on_an_alternate_stack_leads_back_to_main(perftop, workload):
    stacks = stacks_of(perftop, workload("other_stacks"), "signal", 150)
    assert stacks.percent("main;driver;", ";on_signal;leaf", of="leaf") > 95, stacks


@plain_only
def test_a_stack_that_makecontext_began_is_whole(perftop, workload):
    stacks = stacks_of(perftop, workload("other_stacks"), "context", 150)
    assert stacks.percent("fiber;leaf", of="leaf") > 95, stacks
    assert stacks.percent("[truncated]", of="leaf") < 5, stacks
