"""Symbols that are kept outside the symbol table are found, and used only if they match."""

import http.server
import lzma
import os
import re
import shutil
import threading
from pathlib import Path

import pytest

from harness import wait_until
from harness.attaching import start_gated
from harness.symbols import (Stacks, needs, plugin, profile, symbols_of, tool, user_shares,
                             watch_to_the_end)

pytestmark = pytest.mark.threaded


def split_off(library, directory, debug_name="lib.debug"):
    """Returns a stripped copy of the library, and its debug file."""
    stripped, debug = directory / "lib.so", directory / debug_name
    debug.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections", library, debug)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", library, stripped)
    return stripped, debug


def build_id(path):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", path))[1]


@pytest.fixture
def shares_of(perftop, workload):
    return lambda library: user_shares(
        profile(perftop, workload("loader"), "library", 200, library))


@pytest.mark.parametrize("place", ["lib.debug", ".debug/lib.debug"])
@pytest.mark.parametrize("identity", ["sha1", "none"])
def test_debuglink(workload, workdir, shares_of, place, identity):
    flag = f"-Wl,--build-id={identity}"
    stripped, debug = split_off(plugin(workload, "right", flag), workdir, place)
    assert shares_of(stripped)["right"] > 90
    tool("objcopy", "--only-keep-debug", plugin(workload, "wrong", flag, "-O2"), debug)
    assert shares_of(stripped).most_common(1)[0][0].startswith("lib.so+0x")


def test_a_fifo_in_place_of_a_debug_file_is_not_opened(workload, workdir, shares_of):
    stripped, debug = split_off(plugin(workload), workdir)
    debug.unlink()
    os.mkfifo(debug)
    assert shares_of(stripped).most_common(1)[0][0].startswith("lib.so+0x")


@pytest.mark.root
def test_the_build_id_directory_inside_the_targets_root(perftop, workload, spawn, workdir):
    digits = build_id(plugin(workload))
    stripped, _ = split_off(plugin(workload), workdir,
                            f"debug/.build-id/{digits[:2]}/{digits[2:]}.debug")
    shell = ["unshare", "--mount", "sh", "-c"]
    mount = "mount --bind debug /usr/lib/debug"
    if spawn.run(*shell, mount, status=None).returncode:
        pytest.skip("cannot mount over /usr/lib/debug in a private namespace")
    script = f"{mount}; exec {workload('loader')} library 200 {stripped}"
    summary = watch_to_the_end(perftop, start_gated(spawn, *shell, script))
    assert user_shares(summary)["hot_static"] > 80


def test_minidebuginfo(workload, workdir, shares_of):
    tool("objcopy", "--only-keep-debug", plugin(workload), workdir / "mini")
    tool("objcopy", "-S", "--keep-symbol=hot_static", workdir / "mini")
    (workdir / "mini.xz").write_bytes(lzma.compress((workdir / "mini").read_bytes()))
    tool("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={workdir}/mini.xz",
         plugin(workload), workdir / "lib.so")
    assert shares_of(workdir / "lib.so")["hot_static"] > 90


@needs("dwz")
def test_inlined_names_in_a_dwz_file(perftop, workload, workdir):
    copies = [shutil.copy(workload("callers", "-O2"), workdir / name) for name in ("one", "two")]
    tool("dwz", "-m", workdir / "common.debug", *copies)
    result = perftop.run("-g", "--format", "folded", "--", copies[0], "inlined", 300)
    assert Stacks(result.stdout).percent("host;outer_inlined;inner_inlined;leaf", of="leaf") > 98


def test_without_section_headers_the_exports_and_bounds_remain(workload, workdir, shares_of):
    image = bytearray(plugin(workload).read_bytes())
    image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)
    (workdir / "lib.so").write_bytes(image)
    start = symbols_of(plugin(workload))["hot_static"]
    assert shares_of(workdir / "lib.so")[f"lib.so+{start:#x}"] > 90


def test_a_truncated_debug_file_costs_only_its_names(workload, workdir, shares_of):
    stripped, debug = split_off(plugin(workload), workdir)
    os.truncate(debug, debug.stat().st_size // 2)
    start = symbols_of(plugin(workload))["hot_static"]
    assert shares_of(stripped)[f"lib.so+{start:#x}"] > 90


def advice_on(perftop, workload, library):
    return "\n".join(profile(perftop, workload("loader"), "library", 300, library)["notices"])


def test_a_debug_file_of_another_build_is_named_in_the_advice(perftop, workload, workdir):
    stripped, debug = split_off(plugin(workload), workdir)
    tool("objcopy", "--only-keep-debug", plugin(workload, "wrong"), debug)
    assert f"{debug} is damaged or is from another build" in advice_on(perftop, workload, stripped)


def test_a_file_that_is_cut_short_is_not_called_stripped(perftop, workload, workdir):
    (workdir / "lib.so").write_bytes(plugin(workload).read_bytes()[:-100])
    assert "lib.so is cut short" in advice_on(perftop, workload, workdir / "lib.so")


class DebugServer(http.server.ThreadingHTTPServer):
    """Serves one debug file on loopback, and holds back its second half until it is released."""

    def __init__(self, path):
        self.content = Path(path).read_bytes()
        self.wanted = f"/buildid/{build_id(path)}/debuginfo"
        self.released = threading.Event()
        super().__init__(("127.0.0.1", 0), DebugHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"


class DebugHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path != self.server.wanted:
            return self.send_error(404)
        content = self.server.content
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:len(content) // 2])
        self.server.released.wait()
        self.wfile.write(content[len(content) // 2:])

    def log_message(self, *_):
        pass


@pytest.fixture
def download(perftop, workload, spawn, workdir, test_dir):
    """A server, and a perftop that is part of the way through a download from it."""
    server = DebugServer(plugin(workload))
    threading.Thread(target=server.serve_forever, args=(0.05,)).start()
    tool("objcopy", "--strip-all", plugin(workload), test_dir / "lib.so")
    target = spawn(workload("loader"), "library", 0, test_dir / "lib.so")
    try:
        watcher = perftop.start("--format", "json", "-d", 0.1, "-p", target.pid, env={
            "DEBUGINFOD_URLS": server.url, "DEBUGINFOD_CACHE_PATH": workdir / "cache"})
        wait_until(lambda: any("downloading debug information for lib.so" in notice
                               for notice in watcher.read_report()["notices"]))
        yield server, watcher
    finally:
        server.released.set()
        server.shutdown()
        server.server_close()


def test_debuginfod_names_arrive_while_reports_go_on(download):
    server, watcher = download
    assert "hot_static" not in user_shares(watcher.read_report())
    server.released.set()
    wait_until(lambda: "hot_static" in user_shares(watcher.read_report()))


def test_a_stalled_download_does_not_keep_perftop_from_ending(download):
    _, watcher = download
    watcher.terminate()
    assert watcher.finish().summary["sampling"]["samples"] > 0


@pytest.mark.no_sanitizer("the test above runs the same code")
def test_an_abandoned_download_is_not_cached_as_missing(download, workdir):
    _, watcher = download
    watcher.terminate()
    assert any("abandoned" in notice for notice in watcher.finish().summary["notices"])
    assert not list(workdir.glob("cache/*/debuginfo"))


@needs("dwz")
def test_a_dwz_file_is_downloaded(perftop, workload, workdir):
    copies = [shutil.copy(workload("callers", "-O2"), workdir / name) for name in ("one", "two")]
    tool("dwz", "-m", workdir / "common.debug", *copies)
    server = DebugServer(workdir / "common.debug")
    (workdir / "common.debug").unlink()
    server.released.set()
    threading.Thread(target=server.serve_forever, args=(0.05,)).start()
    try:
        watcher = perftop.start("-g", "--format", "json", "-d", 0.1, "--", copies[0], "inlined",
                                60000, env={"DEBUGINFOD_URLS": server.url,
                                            "DEBUGINFOD_CACHE_PATH": workdir / "cache"})
        wait_until(lambda: any(row["name"] == "inner_inlined" and row["file"].endswith("callers.c")
                               for row in watcher.read_report()["symbols"]))
        watcher.terminate()
        watcher.finish(status=None)
    finally:
        server.shutdown()
        server.server_close()
