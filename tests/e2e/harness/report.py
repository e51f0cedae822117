"""What a finished command printed, and the JSON reports in it."""

import json
from dataclasses import dataclass


def _refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


class Report(dict):
    """One object of `--format json`, with look-ups by name that fail with the names present."""

    @classmethod
    def parse(cls, line):
        return cls(json.loads(line, parse_constant=_refuse_constant))

    def row(self, table, name):
        """The first row of report[table] with this name."""
        for row in self[table]:
            if row["name"] == name:
                return row
        raise AssertionError(f"no {name!r} in {table}: {[row['name'] for row in self[table]]}")

    def event(self, name):
        return self.row("events", name)

    def count(self, name):
        return self.event(name)["count"]

    def thread(self, name):
        return self.row("threads", name)

    def symbol(self, name):
        return self.row("symbols", name)


@dataclass
class Result:
    """`stdout` and `stderr` are text; `raw` is standard output as bytes."""

    returncode: int
    raw: bytes
    stderr: str

    @property
    def stdout(self):
        return self.raw.decode(errors="backslashreplace")

    @property
    def reports(self):
        """Every line of standard output, which must be JSON Lines in valid UTF-8."""
        return [Report.parse(line.decode()) for line in self.raw.splitlines()]

    @property
    def intervals(self):
        return [report for report in self.reports if report["type"] == "interval"]

    @property
    def summaries(self):
        return [report for report in self.reports if report["type"] == "summary"]

    @property
    def summary(self):
        summaries = self.summaries
        assert len(summaries) == 1, self.stdout + self.stderr
        return summaries[0]

    def expect(self, status):
        """Returns self if the exit status is `status`; None accepts any."""
        if status is not None and self.returncode != status:
            raise AssertionError(f"exit status {self.returncode}, not {status}\n"
                                 f"{self.stdout[-4000:]}\n{self.stderr[-4000:]}")
        return self
