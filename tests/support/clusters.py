"""Made-up hosts that speak RXD, each with a capture of its own traffic, by its own clock."""

from collections import defaultdict
from pathlib import Path

import pcaps
from rxd_traffic import START_NS, Route, Shape

NETWORK = 0x0A4D0000
DELAY = 20_000
End = tuple[int, int]  # host number, port


def address(host: int) -> str:
    return f"10.77.{host >> 8}.{host & 255}"


def clock_ahead(host: int) -> int:
    """In nanoseconds; host 1 is right."""
    return (host - 1) * 37 % 101 * 10**8


def routes(src: End, dst: End) -> tuple[Route, Route]:
    here, there = (NETWORK + src[0], src[1]), (NETWORK + dst[0], dst[1])
    return Route(here, there, Shape(1)), Route(there, here, Shape(1))


class Cluster:
    """Hosts are numbered from 1. An exchange begins every 2 us, and its answer leaves once the packet has arrived."""

    def __init__(self) -> None:
        self.now = START_NS
        self.records: dict[int, list[tuple[int, bytes]]] = defaultdict(list)

    def send(self, route: Route, frame: bytes, at: int, arrives: bool = True) -> None:
        self.records[route.src[0] - NETWORK].append((at, frame))
        if arrives:
            self.records[route.dst[0] - NETWORK].append((at + DELAY, frame))

    def exchange(self, out: Route, frame: bytes, back: Route, answer: bytes) -> None:
        self.now += 2000
        self.send(out, frame, self.now)
        self.send(back, answer, self.now + DELAY + 1000)

    def connect(self, out: Route, back: Route) -> None:
        self.exchange(out, out.rts(), back, back.cts())

    def lose(self, out: Route, seq: int) -> None:
        self.send(out, out.message(seq), self.now + 1000, arrives=False)
        self.now += 1_000_000

    def message(self, out: Route, back: Route, seq: int, first_copy_lost: bool = False) -> None:
        if first_copy_lost:
            self.lose(out, seq)
        self.exchange(out, out.message(seq), back, back.ack(seq + 1))

    def write(self, folder: Path) -> Path:
        folder.mkdir(exist_ok=True)
        for host, records in self.records.items():
            stamped = (pcaps.Record(at + clock_ahead(host), data, len(data)) for at, data in sorted(records))
            pcaps.write(folder / f"node{host:04}.pcap", stamped)
        return folder
