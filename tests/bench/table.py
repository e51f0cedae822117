"""The printed table: one figure beside its baseline on each row."""

from collections.abc import Sequence
from statistics import median

LAYOUT = "  {:<42}{:>11}{:>11}{:>7}  {:<12}{}"


def print_heading(title: str, subject: str, baseline: str) -> None:
    print(f"\n{title}\n" + LAYOUT.format("", subject, baseline, "ratio", "range", "target"))


def _amount(values: Sequence[float], unit: str) -> str:
    value = median(values)
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}".rstrip()


def print_row(name: str, unit: str, values: Sequence[float], baselines: Sequence[float],
              limit: float | None = None) -> None:
    """The ratio is the median over the pairs, each of which ran back to back."""
    ratios = [value / baseline for value, baseline in zip(values, baselines, strict=True)]
    ratio = median(ratios)
    verdict = "" if limit is None else f"<= {limit:<5.3g} {'met' if ratio <= limit else 'MISSED'}"
    print(LAYOUT.format(name, _amount(values, unit), _amount(baselines, unit), f"{ratio:.2f}",
                        f"{min(ratios):.2f}-{max(ratios):.2f}", verdict).rstrip(), flush=True)
