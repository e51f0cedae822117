"""Debian's Python, Node, Java and Go in the arm64 lab. Emulation makes them slow, so the file's
name keeps them out of `make test`, and `make test-runtimes RUNTIMES=arm64` runs them."""

import os
import shutil
import subprocess

import pytest

from harness.lab import SCRIPTS
from harness.symbols import Stacks, tool
from harness.workloads import source_of

# Some 2400 samples a case: 4 points are then over four standard deviations.
PROFILE = "perftop -g -F 400 --overhead 0 --format folded"
SECONDS = 6
JAVA = "/usr/lib/jvm/java-17-openjdk-arm64/bin/java -XX:-UsePerfData -cp ."
ROUND = "JavaMain;jni_CallStaticVoidMethod;jni_invoke_static;JavaCalls::call_helper;" \
        "Bakery.main;Bakery.work;Bakery.round;"


@pytest.fixture(scope="module", autouse=True)
def runtimes_in_the_guest():
    subprocess.run([SCRIPTS / "pmu-lab", "setup", "python3", "nodejs", "openjdk-17-jre-headless"],
                   check=True)


@pytest.fixture
def bakery(lab):
    tool("javac", "--release", 11, "-d", lab.directory, source_of("Bakery.java"))


def launched(lab, command):
    return Stacks(lab.run(f"{PROFILE} -- {command}", shift="off").stdout)


def attached(lab, command):
    script = (f"{command} >out &\nuntil grep -q ready out; do sleep 1; done; sleep 3\n"
              f"{PROFILE} --duration {SECONDS} -p $!")
    return Stacks(lab.run(script, shift="off").stdout)


def check_split(stacks, heavy, light, of):
    shares = stacks.percent(heavy, of=of), stacks.percent(light, of=of)
    assert shares == pytest.approx((75, 25), abs=4), stacks
    assert stacks.percent("[truncated]", of=of) < 1, stacks


def test_python(lab):
    shutil.copy(source_of("python_cases.py"), lab.directory)
    stacks = launched(lab, f"python3 python_cases.py split {SECONDS}")
    check_split(stacks, "main;repeat;split;first;heavy", "main;repeat;split;second;light", "split;")


@pytest.mark.parametrize("flags", ["", "--no-opt --no-sparkplug"], ids=["turbofan", "ignition"])
def test_node(lab, flags):
    shutil.copy(source_of("split.js"), lab.directory)
    stacks = attached(lab, f"node {flags} split.js 100")
    check_split(stacks, "drive;viaHeavy;heavy", "drive;viaLight;light", "drive;via")
    assert stacks.percent("node::Start", of="drive;via") > 99, stacks


def test_java(lab, bakery):
    stacks = attached(lab, f"{JAVA} -XX:-Inline Bakery split 0")
    check_split(stacks, ROUND + "Bakery.bread;Bakery.knead", ROUND + "Bakery.cake;Bakery.glaze",
                "Bakery.round;")


@pytest.mark.parametrize("flag", ["-XX:-Inline", "-Xint"])
def test_short_java_calls_keep_their_callers(lab, bakery, flag):
    stacks = attached(lab, f"{JAVA} {flag} Bakery calls 0")
    assert stacks.percent(ROUND + "Bakery.fillTins;", of="Bakery.weigh") > 97, stacks
    assert stacks.percent("[unverified") < 1, stacks


def test_go(lab):
    tool("go", "build", "-o", lab.directory / "switches", source_of("switches.go"), env={
        **os.environ, "GOPROXY": "off", "GOFLAGS": "", "GOARCH": "arm64", "CGO_ENABLED": "1",
        "CC": str(SCRIPTS / "cc")})
    # Stacks in Go's signal handler are truncated, and emulation makes it a large share.
    stacks = launched(lab, f"env GODEBUG=asyncpreemptoff=1 ./switches go {SECONDS}000")
    check_split(stacks, "main.main;main.often;main.grind", "main.main;main.seldom;main.grind",
                "main.grind")
