"""The program under test: the `perftop` fixture.

    perftop.run("-p", 999999, status=125).stderr    # a Result; status=0 unless told, None for any
    perftop.json("-n", 2, "-p", pid).intervals      # the same, with --format json
    watcher = perftop.start("--format", "json", "-d", 0.1, "-p", pid)    # a Process
    watcher.read_report()
    tmux.start(perftop.path, "-p", pid)

They take the options of `spawn`: input=, env=, limits=, user= and so on.
"""


def sanitizer_environment(logs):
    """Sends sanitizers' reports to files, since a test may hide or expect any exit status."""
    common = f"log_path={logs}/report"
    return {"ASAN_OPTIONS": f"{common}:allow_user_segv_handler=1",
            "UBSAN_OPTIONS": f"{common}:print_stacktrace=1",
            "TSAN_OPTIONS": f"{common}:atexit_sleep_ms=0"}


class Perftop:
    def __init__(self, path, spawn):
        self.path = path
        self._spawn = spawn

    def start(self, *arguments, **options):
        return self._spawn(self.path, *arguments, **options)

    def run(self, *arguments, **options):
        return self._spawn.run(self.path, *arguments, **options)

    def json(self, *arguments, **options):
        return self.run("--format", "json", *arguments, **options)
