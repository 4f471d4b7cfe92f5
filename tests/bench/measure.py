"""What every benchmark shares. A bench_NAME.py has one function, rows(), that yields Row objects."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from programs import alarms, summary

BUILD = Path(__file__).resolve().parents[2] / "build"
FABDUMP = BUILD / "bin" / "fabdump"
Command = list[str | Path]


@dataclass
class Cost:
    cpu_seconds: float
    peak_mib: float


@dataclass
class Row:
    what: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    def met(self) -> bool:
        return (self.at_most is None or self.value <= self.at_most) and (
            self.at_least is None or self.value >= self.at_least
        )

    def __str__(self) -> str:
        bounds = (("at least", self.at_least), ("at most", self.at_most))
        target = ", ".join(f"{word} {bound:g}" for word, bound in bounds if bound is not None)
        verdict = "ok" if self.met() else "MISSED"
        return f"{self.what:<58} {self.value:>8.2f} {self.unit:<5} {target:<14} {verdict:<6} {self.detail}"


def data_file(name: str) -> Path:
    """Where an input that is slow to make stays between runs."""
    folder = BUILD / "bench"
    folder.mkdir(exist_ok=True)
    return folder / name


def require_healthy(capture: Path, at_least: dict[str, int]) -> dict[str, Any]:
    """Fails unless fabdump finds no fault, just these protocols, and so many messages of each."""
    report = summary("-r", capture)
    counted = {name: sum(protocol["types"].values()) for name, protocol in report["protocols"].items()}
    if alarms(report) or counted.keys() != at_least.keys() or any(counted[name] < at_least[name] for name in counted):
        raise AssertionError(f"{capture.name} should hold {at_least}, not {counted}: {report['verdict']}")
    return report


def cost_once(command: Command) -> Cost:
    # A child of Python inherits Python's peak, so GNU time starts the command and reports its memory.
    with tempfile.NamedTemporaryFile("r") as peak:
        child = subprocess.Popen(
            ["/usr/bin/time", "-f", "%M", "-o", peak.name, *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "TZ": "UTC"},
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            raise subprocess.CalledProcessError(child.returncode, command)
        return Cost(usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024)


def side_by_side(first: Command, second: Command, rounds: int = 9) -> tuple[Cost, Cost]:
    """The round with the median ratio. A shared machine's speed drifts, so only neighbouring runs compare."""
    runs = [(cost_once(first), cost_once(second)) for _ in range(rounds)]
    return sorted(runs, key=lambda run: run[0].cpu_seconds / run[1].cpu_seconds)[rounds // 2]


def summary_against_tcpdump(what: str, capture: Path, at_most: float) -> Row:
    ours, theirs = side_by_side([FABDUMP, "--summary", "-r", capture], ["tcpdump", "--count", "-r", capture], rounds=21)
    return Row(
        f"{what}: --summary over tcpdump --count",
        ours.cpu_seconds / theirs.cpu_seconds,
        "x",
        at_most=at_most,
        detail=f"{ours.cpu_seconds:.3f} s, {theirs.cpu_seconds:.3f} s",
    )
