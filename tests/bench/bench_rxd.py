"""fabdump beside tcpdump, on real fi_pingpong traffic."""

import subprocess
from pathlib import Path
from typing import Iterator

from measure import FABDUMP, Row, cost_once, data_file, side_by_side, summary_against_tcpdump


def recorded() -> Path:
    """About 1.2 million packets. Recording needs root."""
    path = data_file("rxd.pcap")
    if not path.exists():
        unfinished = path.with_suffix(".part")
        subprocess.run([Path(__file__).with_name("record-rxd"), unfinished], check=True, capture_output=True)
        unfinished.rename(path)
    return path


def first_packets(count: int) -> Path:
    path = data_file(f"rxd-{count}.pcap")
    if not path.exists():
        subprocess.run([FABDUMP, "-r", recorded(), "-c", str(count), "-w", path], check=True, capture_output=True)
    return path


def rows() -> Iterator[Row]:
    capture = recorded()
    yield summary_against_tcpdump("RXD", capture, at_most=2)
    ours, theirs = side_by_side([FABDUMP, "-r", capture], ["tcpdump", "-nn", "-r", capture])
    yield Row("RXD: lines, times faster than tcpdump -nn", theirs.cpu_seconds / ours.cpu_seconds, "x", at_least=2,
              detail=f"{ours.cpu_seconds:.3f} s, {theirs.cpu_seconds:.3f} s")
    tenth = cost_once([FABDUMP, "-r", first_packets(120_000)])
    yield Row("RXD: peak memory", ours.peak_mib, "MiB", at_most=64)
    yield Row("RXD: peak memory at ten times the packets", ours.peak_mib / tenth.peak_mib, "x", at_most=1.05)
