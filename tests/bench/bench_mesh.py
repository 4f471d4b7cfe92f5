"""TCP reassembly and the mesh tracker, on captures that are made up here."""

import itertools
import random
import struct
from pathlib import Path
from typing import Callable, Iterator

import pcaps
from measure import FABDUMP, Row, cost_once, data_file, require_healthy, summary_against_tcpdump

PACKETS = 1_000_000
FIN, SYN, ACK = 0x01, 0x02, 0x10
Timed = Iterator[tuple[int, bytes]]  # microseconds and a frame


class Connection:
    def __init__(self, dialer: int, dialer_port: int, listener: int, listener_port: int) -> None:
        self.ends = ((dialer, dialer_port), (listener, listener_port))
        self.next = [1000, 5000]
        self.ids = [itertools.count(dialer_port), itertools.count(listener_port)]

    def segment(self, side: int, payload: bytes = b"", flags: int = ACK) -> bytes:
        (src, src_port), (dst, dst_port) = self.ends[side], self.ends[1 - side]
        ip = struct.pack(">BBHHHBBHII", 0x45, 0, 40 + len(payload), next(self.ids[side]) % 65536, 0, 64, 6, 0, src, dst)
        tcp = struct.pack(">HHIIBBHI", src_port, dst_port, self.next[side], self.next[1 - side], 0x50, flags, 65535, 0)
        self.next[side] += len(payload) + bool(flags & (SYN | FIN))
        return bytes.fromhex("020000000002 020000000001 0800") + ip + tcp + payload

    def handshake(self) -> list[bytes]:
        return [self.segment(0, flags=SYN), self.segment(1, flags=SYN | ACK), self.segment(0)]

    def exchange(self, side: int, payload: bytes) -> list[bytes]:
        return [self.segment(side, payload), self.segment(1 - side)]


def join(system: int) -> bytes:
    return struct.pack("<B8I32s16s32s2I", 12, system, 12, 3, 86, 28, 28, 16, 0, b"GPU", b"x86_64", b"n%d" % system, 0, 0)


def beat(system: int) -> bytes:
    return struct.pack("<BQII5Q5I2sI", 3, 1, system == 0, 0, 1, 1, 1, 1, 1, 1, 7, 1, 3, 2, b"ok", 0)


def reports(system: int) -> list[bytes]:
    perf = b"t 1000000\ncaps cpus 8 big 8 little 0 ram_mb 32000 disk_mb 90000 heap_kb 4096 slots_free 30\n"
    perf += b"prog train hash dee795a6c5087209 exec cuda run 1 task_us 41.5 tasks_s 50.0 cpu 0.02 share 0.97 rss_mb 12.5\n"
    perf += b"".join(b"rtt %d 210.5\necho %d 990000 4000\n" % (peer, peer) for peer in range(3) if peer != system)
    return [struct.pack("<B56x", 13), struct.pack("<BI", 18, len(perf)) + perf]


def fleet() -> Timed:
    """Three members in lockstep at 50 rounds a second, with their beats and load reports."""
    links = {pair: Connection(0x0A000001 + pair[0], 40000, 0x0A000001 + pair[1], 7701) for pair in ((0, 1), (0, 2), (1, 2))}
    for pair, link in links.items():
        yield from ((0, frame) for frame in link.handshake() + link.exchange(0, join(pair[0])) + link.exchange(1, join(pair[1])))
    for step in itertools.count():
        for (pair, link), side in itertools.product(links.items(), (0, 1)):
            payloads = [beat(pair[side])] if step % 12 == 0 else []
            payloads += reports(pair[side]) if step % 50 == 0 else []
            for payload in payloads + [struct.pack("<BIIQ64x", 2, 1, 0, step)]:
                yield from ((step * 20_000, frame) for frame in link.exchange(side, payload))


def unrelated() -> Timed:
    """Web requests that come and go, among 200 busy connections that began before the capture."""
    chance = random.Random(1)
    noise = chance.randbytes(1 << 16)
    standing = [Connection(0x0A010000 + index, 50000, 0x0A020001, 5432) for index in range(200)]
    for step in itertools.count():
        web = Connection(0x0A030000 + step % 4096, 1024 + step % 60000, 0x0A020002, 80)
        frames = web.handshake() + web.exchange(0, b"GET / HTTP/1.1\r\n\r\n") + web.exchange(1, b"HTTP/1.1 200 OK\r\n\r\n")
        frames += [web.segment(0, flags=FIN | ACK), web.segment(1, flags=FIN | ACK), web.segment(0)]
        for link in chance.choices(standing, k=15):
            start = chance.randrange(60000)
            frames += link.exchange(chance.randrange(2), noise[start : start + chance.choice((40, 100, 300, 1448))])
        yield from ((step * 400, frame) for frame in frames)


def never_closed() -> Timed:
    """A million connections: unanswered, joined in mid-stream, foreign, and mesh, in turn."""
    for index in range(PACKETS):
        link = Connection(0x0B000000 + index, 40000, 0x0C000000 + index % 50_000, 7701)
        if index % 4 == 0:
            frames = [link.segment(0, flags=SYN)]
        elif index % 4 == 1:
            frames = [link.segment(0, b"x" * 100)]
        else:
            frames = link.handshake()[:2] + [link.segment(0, b"GET /"), link.segment(1, b"HTTP/")]
            if index % 4 == 3:
                link.next = [1001, 5001]
                frames[2:] = [link.segment(0, join(0)), link.segment(1, join(1))]
        yield from ((index * 10, frame) for frame in frames)


def made(traffic: Callable[[], Timed], packets: int | None = PACKETS) -> Path:
    path = data_file(f"tcp-{traffic.__name__}.pcap")
    if not path.exists():
        start = 1_700_000_000 * 10**9
        records = (pcaps.Record(start + 1000 * time, frame, len(frame)) for time, frame in itertools.islice(traffic(), packets))
        pcaps.write(path.with_suffix(".part"), records).rename(path)
    return path


def rows() -> Iterator[Row]:
    require_healthy(made(fleet), {"mesh": int(0.49 * PACKETS)})
    require_healthy(made(unrelated), {})
    yield summary_against_tcpdump("mesh", made(fleet), at_most=3)
    yield summary_against_tcpdump("unrelated TCP", made(unrelated), at_most=2)
    cost = cost_once([FABDUMP, "--summary", "-r", made(never_closed, None)])
    yield Row("a million TCP connections that never close: peak memory", cost.peak_mib, "MiB", at_most=256,
              detail=f"{cost.cpu_seconds:.1f} s")
