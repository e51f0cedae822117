"""Programs to measure: the `workload` fixture.

    workload("split")                          # tests/workloads/*/split.c, compiled
    workload("split", "-no-pie", "-s")         # flags follow the defaults, so they win
    workload("plugin", "-shared", "-fPIC", output="libplugin.so")
    workload("templates.cpp")                  # another language, by its suffix; or compiler=

Each workload's first comment gives its arguments and its true values. Builds are kept under
build/workloads. The path is shared between tests: copy the file before changing it.
"""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from . import ROOT

SOURCES = ROOT / "tests/workloads"
CACHE = ROOT / "build/workloads"
FLAGS = ["-O1", "-g", "-fno-omit-frame-pointer", "-pthread", "-D_GNU_SOURCE"]


def source_of(name):
    """Finds a workload by its bare name, in whichever folder it is. A Path stands for itself."""
    if isinstance(name, Path):
        return name
    found = list(SOURCES.rglob(name if Path(name).suffix else f"{name}.c"))
    assert len(found) == 1, f"{len(found)} workloads are named {name}"
    return found[0]


def compile_workload(name, flags=(), compiler=None):
    """Returns the cached build, which is named for all that went into it."""
    source = source_of(name)
    compiler = compiler or ("g++" if source.suffix in (".cc", ".cpp") else "gcc")
    command = [str(word) for word in (compiler, *FLAGS, source, *flags)]
    digest = hashlib.sha256(repr(command).encode())
    more_sources = [flag for flag in flags if isinstance(flag, Path) and flag.is_file()]
    for path in (source, *more_sources, SOURCES / "workload.h", *sorted(source.parent.glob("*.h"))):
        digest.update(path.read_bytes())
    built = CACHE / f"{source.stem}-{digest.hexdigest()[:16]}"
    if not built.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            subprocess.run([*command, "-o", f"{scratch}/out"], check=True)
            os.replace(f"{scratch}/out", built)
    return built


class Workloads:
    def __init__(self, public_dir):
        self._public_dir = public_dir

    def __call__(self, name, *flags, compiler=None, output=None):
        built = compile_workload(name, flags, compiler)
        path = self._public_dir / built.name / (output or Path(name).stem)
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            shutil.copy(built, path)
            path.parent.chmod(0o755)
            path.chmod(0o755)
        return path
