"""fabprobe's RXD round trip beside fi_pingpong's, between two network namespaces. Needs root and two idle cores."""

import os
import sys
from pathlib import Path
from typing import Iterator

from measure import Row

sys.path += [str(Path(__file__).resolve().parents[1] / folder) for folder in ("support", "probe")]
from probes import PINGPONG, pingpong_server, probe, serving
from programs import Host, network, run

SIZE = 64
COUNT = 10_000
ROUNDS = 5


def on_core(host: Host, core: int) -> Host:
    """Two pollers on one core would measure the scheduler."""
    pinned = Host(host.namespace, host.address)
    pinned.shell += ["taskset", "-c", str(sorted(os.sched_getaffinity(0))[core])]
    return pinned


def fabprobe_round_trip(client: Host, server: Host) -> float:
    with serving(server):
        return probe(client, "rxd", server.address, "-s", SIZE, "-c", COUNT)["rows"][0]["mean"] * 1e6


def pingpong_round_trip(client: Host, server: Host) -> float:
    work = ["-I", COUNT, "-S", SIZE]
    with pingpong_server(server, *work):
        *_, usec_one_way, _ = run(*client.shell, *PINGPONG, "-d", "eth0", *work, server.address).stdout.split()
    return 2 * float(usec_one_way)


def rows() -> Iterator[Row]:
    with network(2) as (_, hosts):
        ends = on_core(hosts[0], 0), on_core(hosts[1], -1)
        runs = [(fabprobe_round_trip(*ends), pingpong_round_trip(*ends)) for _ in range(ROUNDS)]
    ours, theirs = (min(means) for means in zip(*runs))  # the least disturbed run of each
    yield Row("fabprobe: mean 64-byte RXD round trip over fi_pingpong's", ours / theirs, "x", at_least=0.9, at_most=1.1,
              detail=f"{ours:.1f} us, {theirs:.1f} us")
