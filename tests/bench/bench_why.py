"""fabwhy at scale: the cost of merging reports, and the size of a large host's."""

import json
import tempfile
from pathlib import Path
from typing import Iterator

from measure import BUILD, Row, side_by_side
from programs import run

FABWHY = BUILD / "bin" / "fabwhy"


def write_reports(folder: Path, count: int, hosts: int, ranks: int, peers: int) -> Path:
    folder.mkdir()
    run(BUILD / "tests/bin/write_reports", folder, count, hosts, ranks, peers, timeout=600)
    return folder


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folders = [write_reports(Path(name, str(hosts)), hosts, hosts, 8, 64) for hosts in (1_000, 10_000)]
        result = json.loads(run(FABWHY, "--json", "--merge", folders[1]).stdout)
        if result["reports"] != 10_000 or [culprit["rank"] for culprit in result["culprits"]] != list(range(8)):
            raise AssertionError(f"the first host's ranks should be the culprits: {result['verdict']}")
        small, large = side_by_side(*([FABWHY, "--merge", folder] for folder in folders), rounds=5)
        yield Row("merge: 10,000 reports over 1,000", large.cpu_seconds / small.cpu_seconds, "x", at_most=12,
                  detail=f"{large.cpu_seconds:.2f} s, {small.cpu_seconds:.2f} s; 8 ranks and 64 peers each")
        yield Row("merge: memory for 10,000 reports", large.peak_mib, "MiB", at_most=1024)

        (report,) = write_reports(Path(name, "large"), 1, 1_001, 128, 1_000).iterdir()
        yield Row("a report of 128 ranks, each with 1,000 peers", report.stat().st_size / 1024, "KiB", at_most=256)
