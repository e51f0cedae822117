"""Who a test's processes run as. Root borrows `nobody` as its unprivileged user."""

import functools
import os
import subprocess
from dataclasses import dataclass

NOBODY = 65534


@dataclass(frozen=True)
class User:
    uid: int
    gid: int

    @property
    def is_root(self):
        return self.uid == 0

    def popen_options(self):
        """The arguments that make subprocess run as this user."""
        if self.uid == os.geteuid():
            return {}
        return {"user": self.uid, "group": self.gid, "extra_groups": []}

    def make_directory(self, path):
        path.mkdir()
        os.chown(path, self.uid, self.gid)
        return path


def current():
    return User(os.geteuid(), os.getegid())


def unprivileged():
    return User(NOBODY, NOBODY) if os.geteuid() == 0 else current()


@functools.cache
def perf_denial(user, probe):
    """Why the user cannot open perf events, or "". Asks the kernel, not the program under test."""
    result = subprocess.run([probe], capture_output=True, text=True, **user.popen_options())
    return result.stderr.strip() if result.returncode else ""
