"""The settings file, and what the W and P keys save."""

import json
import os

import pytest

from harness import ROOT, wait_until

FIXTURE = (ROOT / "tests/fixtures/settings-v1").read_text()


@pytest.fixture
def settings(workdir):
    path = workdir / ".config/perftop/settings"
    path.parent.mkdir(parents=True)
    path.write_text(FIXTURE)
    return path


def event_names(result):
    return [event["name"] for event in result.summary["events"]]


@pytest.mark.quick
@pytest.mark.parametrize("encode", [
    str.encode, lambda text: text.upper().replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.encode("utf-16")], ids=["plain", "windows", "utf-16"])
def test_version_1_is_read(perftop, settings, encode):
    settings.write_bytes(encode(FIXTURE))
    result = perftop.json("--config", settings, "true")
    assert [name.lower() for name in event_names(result)] == [
        "task-clock", "page-faults", "context-switches"]
    metrics = {name.lower(): value for name, value in result.summary["metrics"].items()}
    assert metrics["faults_twice"] == 2 * result.summary["events"][1]["count"]
    assert metrics["seven"] == 7


def test_batch_reads_it_only_when_told_and_it_comes_last(perftop, settings):
    assert "cpu-migrations" in event_names(perftop.json("true"))
    options = ["--config", settings, "-M", "default", "--metric", "seven=8"]
    result = perftop.json(*options, "true", env={"PERF_EVENTS": "minor-faults"})
    assert event_names(result) == ["minor-faults"]
    assert result.summary["metrics"]["seven"] == 8
    assert "faults_twice" not in result.summary["metrics"]


@pytest.mark.parametrize("old, new, line", [
    ("theme", "thme", 5), ("context-switches", "context-swtches", 3), ("= mine", "= yours", 4),
    ("3 + 4", "3 +", 10), ("3 + 4", "no-such-event", 10), ("version = 1", "version = 2", 2)])
def test_a_mistake_names_its_line(perftop, settings, old, new, line):
    settings.write_text(FIXTURE.replace(old, new))
    result = perftop.run("--config", settings, "true", status=125)
    assert f"settings, line {line}: " in result.stderr


@pytest.mark.parametrize("text", [
    "columns = name,foo", "thread-sort = -foo", "symbol-sort = foo",
    "metric fps = page-faults / foo\nset mine = fps"])
def test_an_unknown_name_is_refused_before_it_is_needed(perftop, settings, text):
    settings.write_text(text)
    stderr = perftop.run("--config", settings, "true", status=125).stderr
    assert "settings, line 1: " in stderr and "'foo'" in stderr


def test_a_column_need_not_be_measured_now(perftop, settings):
    settings.write_text("metric Two = 2\ncolumns = change, two, major-faults, l2_mpki, cycles:D")
    perftop.run("--config", settings, "true")


def test_own_sets_are_listed_and_a_batch_run_says_how_to_get_them(perftop, settings):
    assert "faults_twice" in perftop.run("--config", settings, "--list", "metrics").stdout
    assert f"--config {settings}" in perftop.run("-M", "mine", "true", status=125).stderr


def test_a_missing_or_endless_file_is_refused(perftop):
    assert "absent" in perftop.run("--config", "absent", "true", status=125).stderr
    assert "larger" in perftop.run("--config", "/dev/zero", "true", status=125).stderr


def test_w_saves_and_the_next_dashboard_reads(perftop, tmux, workdir):
    saved = workdir / "xdg/perftop/settings"
    env = {"XDG_CONFIG_HOME": workdir / "xdg"}
    tmux.start(perftop.path, "-e", "+major-faults", "--metric", "two=1 + 1", "-M", "os", "sleep",
               600, env=env, size=(140, 50))
    tmux.wait_for("major-faults")
    tmux.keys("i", "W")
    lines = wait_until(lambda: saved.exists() and saved.read_text()).splitlines()
    assert {"version = 1", "events = +major-faults", "metrics = os", "metric two = 1 + 1",
            "hide-idle = yes"} <= set(lines)
    assert os.listdir(saved.parent) == ["settings"]
    tmux.start(perftop.path, "sleep", 600, env=env, size=(140, 50))
    tmux.wait_for("major-faults")


def test_saved_default_events_get_no_columns_of_functions(perftop, workdir):
    (workdir / "saved").write_text("events = task-clock, page-faults, minor-faults\n")
    [symbol] = perftop.json("--config", "saved", "--top", 1, "--summary", "sh", "-c",
                            "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done").summary["symbols"]
    assert "minor-faults" in symbol["counts"] and "page-faults" not in symbol["counts"]


def test_w_keeps_the_users_lines_and_links(perftop, tmux, settings, workdir):
    dotfile = settings.rename(workdir / "dotfile")
    settings.symlink_to(dotfile)
    tmux.start(perftop.path, "sleep", 600)
    tmux.wait_for("1 Overview")
    tmux.keys("i", "W")
    wait_until(lambda: "hide-idle = no" in dotfile.read_text())
    assert dotfile.read_text().startswith(FIXTURE.replace("hide-idle = yes", "hide-idle = no"))
    assert settings.is_symlink()


def test_p_saves_the_screen_and_its_figures(perftop, tmux, workload, workdir):
    tmux.start(perftop.path, workload("split"), 0)
    tmux.wait_for("heavy")
    tmux.keys("Space", "P", "P", "q")
    assert tmux.wait_for_exit() == 0
    screens = sorted(workdir.glob("perftop-*.txt"))
    assert len(screens) == 2 and "heavy" in screens[0].read_text()
    assert json.loads(screens[0].with_suffix(".json").read_text())["symbols"]
