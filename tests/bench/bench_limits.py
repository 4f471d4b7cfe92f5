"""Hostile captures: ten times the input must cost about ten times the time, in bounded memory."""

from typing import Iterator

import floods
from measure import FABDUMP, Row, data_file, side_by_side


def rows() -> Iterator[Row]:
    for name in floods.FLOODS:
        files = [floods.write(name, count, data_file(f"flood-{count}.pcap")) for count in (100_000, 1_000_000)]
        small, large = side_by_side(*([FABDUMP, "--summary", "-r", file] for file in files), rounds=3)
        yield Row(f"{name}: 1,000,000 packets over 100,000", large.cpu_seconds / small.cpu_seconds, "x", at_most=15,
                  detail=f"{large.cpu_seconds:.2f} s, {large.peak_mib:.0f} MiB")
