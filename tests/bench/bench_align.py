"""How the cost of --align grows with the cluster."""

from pathlib import Path
from typing import Iterator

from clusters import DELAY, Cluster, address, clock_ahead, routes
from measure import FABDUMP, Row, data_file, side_by_side
from programs import alarms, summary

FEW, MANY = 128, 512
ROUNDS = 4
PORT = 20_000


def all_to_all(hosts: int) -> Path:
    """Each pair of hosts has one message acknowledged in each round, so all flows are alive at once. One copy is lost."""
    folder = data_file(f"all-to-all-{hosts}-hosts-{ROUNDS}-rounds")
    if not folder.exists():
        cluster = Cluster()
        pairs = [routes((src, PORT), (src + step, PORT)) for step in range(1, hosts) for src in range(1, hosts - step + 1)]
        for seq in range(ROUNDS):
            for pair in pairs:
                if seq == 0:
                    cluster.connect(*pair)
                    cluster.now += 2 * DELAY
                cluster.message(*pair, seq, first_copy_lost=seq == 1 and pair is pairs[0])
        cluster.write(folder.with_suffix(".part")).rename(folder)
    check(folder, hosts)
    return folder


def check(folder: Path, hosts: int) -> None:
    report = summary("--align", "-r", folder, timeout=600)
    align, pairs = report["align"], hosts * (hosts - 1) // 2
    found = {
        "clocks": [round(file["clock_offset"], 4) for file in align["files"]],
        "hosts": [file["hosts"] for file in align["files"]],
        "types": report["protocols"]["rxd"]["types"],
        "followed": align["followed"],
        "alarms": alarms(report),
        "lost": [(row["src"], row["dst"], row["packets"]) for row in align["lost"]],
    }
    expected = {
        "clocks": [round(clock_ahead(host) / 1e9, 4) for host in range(1, hosts + 1)],
        "hosts": [[address(host)] for host in range(1, hosts + 1)],
        "types": {"RTS": pairs, "CTS": pairs, "MSG": ROUNDS * pairs + 1, "ACK": ROUNDS * pairs},
        "alarms": set(),
        "followed": 2 * (1 + ROUNDS) * pairs,
        "lost": [(f"{address(1)}:{PORT}", f"{address(2)}:{PORT}", 1)],
    }
    for key, value in found.items():
        if value != expected[key]:
            raise RuntimeError(f"{folder}: {key} is {value}, not {expected[key]}")


def rows() -> Iterator[Row]:
    many, few = side_by_side(*([FABDUMP, "--align", "--summary", "-r", all_to_all(hosts)] for hosts in (MANY, FEW)), rounds=5)
    yield Row(
        f"--align, all to all: {MANY} hosts over {FEW}, CPU time",
        many.cpu_seconds / few.cpu_seconds,
        "x",
        at_most=20,
        detail=f"{many.cpu_seconds:.2f} s and {many.peak_mib:.0f} MiB, {few.cpu_seconds:.2f} s and {few.peak_mib:.0f} MiB",
    )
