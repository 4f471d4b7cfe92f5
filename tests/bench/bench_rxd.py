"""fabdump beside tcpdump, on real fi_pingpong traffic."""

import subprocess
from pathlib import Path
from typing import Iterator

from measure import FABDUMP, Row, cost_once, data_file, side_by_side, summary_against_tcpdump
from programs import run, summary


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


def as_pcapng() -> Path:
    path = data_file("rxd.pcapng")
    if not path.exists():
        run("editcap", "-F", "pcapng", recorded(), path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    return path


def require_all_rxd(capture: Path) -> None:
    """A recording may hold real resends, so only the counts are checked."""
    report = summary("-r", capture)
    if not sum(report["protocols"]["rxd"]["types"].values()) == report["capture"]["packets"] > 1_000_000:
        raise AssertionError(f"{capture.name} is not all RXD: {report['verdict']}")


def lines_against_tcpdump(what: str, options: list[str], at_most: float) -> Row:
    sample = run(FABDUMP, *options, "-c", 1000, "-r", recorded()).stdout
    if sample.lower().count("rxd") < 1000:
        raise AssertionError(f"{what} are not RXD's: {sample[:1000]}")
    ours, theirs = side_by_side([FABDUMP, *options, "-r", recorded()], ["tcpdump", "-nn", "-r", recorded()])
    return Row(f"RXD: {what} over tcpdump -nn", ours.cpu_seconds / theirs.cpu_seconds, "x", at_most=at_most,
               detail=f"{ours.cpu_seconds:.3f} s, {theirs.cpu_seconds:.3f} s")


def rows() -> Iterator[Row]:
    for what, capture, bound in (("RXD", recorded(), 1.3), ("RXD from pcapng", as_pcapng(), 1.5)):
        require_all_rxd(capture)
        yield summary_against_tcpdump(what, capture, at_most=bound)
    yield lines_against_tcpdump("text lines", [], at_most=0.3)
    yield lines_against_tcpdump("JSON lines", ["--json"], at_most=1.5)
    whole, tenth = (cost_once([FABDUMP, "-r", path]) for path in (recorded(), first_packets(120_000)))
    yield Row("RXD: peak memory", whole.peak_mib, "MiB", at_most=64)
    yield Row("RXD: peak memory at ten times the packets", whole.peak_mib / tenth.peak_mib, "x", at_most=1.05)
