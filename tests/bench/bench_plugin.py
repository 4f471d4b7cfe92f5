"""tshark with the plugin beside tshark without it, on real fi_pingpong traffic."""

from typing import Iterator

from bench_rxd import first_packets
from measure import Row, side_by_side
from tshark import tshark

PACKETS = 200_000


def rows() -> Iterator[Row]:
    with tshark() as loaded, tshark(with_plugin=False) as plain:
        capture = loaded.readable(first_packets(PACKETS))
        if loaded.fields(capture, "rxd.type", options=("-c", 1)) == [[""]]:
            raise AssertionError("the plugin does not decode the capture")
        for what, options in (("one pass", []), ("two passes with a filter", ["-2", "-Y", "udp"])):
            reading = ["-n", "-r", capture, *options]
            ours, theirs = side_by_side([*loaded.command, *reading], [*plain.command, *reading], rounds=3)
            yield Row(f"tshark with the plugin over without: {what}", ours.cpu_seconds / theirs.cpu_seconds, "x",
                      at_most=1.3, detail=f"{ours.cpu_seconds:.2f} s, {theirs.cpu_seconds:.2f} s")
        yield Row("tshark: memory that the plugin adds for a packet", (ours.peak_mib - theirs.peak_mib) * 2**20 / PACKETS,
                  "bytes", detail=f"{ours.peak_mib:.0f} MiB, {theirs.peak_mib:.0f} MiB")
