"""Healthy RXD traffic as a busy node captures it: many flows, each host with its own MAC, IPv4 ids that count."""

import random
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator

import pcaps

MSG, RTS, CTS, ACK = 0, 9, 10, 11
INLINE = 0x20
START_NS = 1_700_000_000 * 10**9


@dataclass(frozen=True)
class Shape:
    flows: int
    in_flight: int = 1
    vlan: bool = False
    ipv6: bool = False


class Route:
    """One direction between two (host, port) endpoints."""

    def __init__(self, src: tuple[int, int], dst: tuple[int, int], shape: Shape) -> None:
        self.src, self.dst, self.ipv6 = src, dst, shape.ipv6
        self.link = struct.pack(">HIHI", 0x0200, dst[0], 0x0200, src[0]) + (b"\x81\x00\x00\x64" if shape.vlan else b"")
        self.ip_id = src[0] * 7919 + src[1] + dst[0]

    def frame(self, payload: bytes) -> bytes:
        udp = struct.pack(">HHHH", self.src[1], self.dst[1], 8 + len(payload), 0) + payload
        if self.ipv6:
            ip = struct.pack(">HIHBBB11xIB11xI", 0x86DD, 6 << 28, len(udp), 17, 64, 0xFD, self.src[0], 0xFD, self.dst[0])
        else:
            self.ip_id += 1
            ip = struct.pack(">HBBHHHBBHII", 0x0800, 0x45, 0, 20 + len(udp), self.ip_id % 65536, 0x4000, 64, 17, 0,
                             self.src[0], self.dst[0])
        return self.link + ip + udp

    def rts(self) -> bytes:
        if self.ipv6:
            address = struct.pack("<H", 10) + struct.pack(">H4xB11xI", self.src[1], 0xFD, self.src[0])
        else:
            address = struct.pack("<H", 2) + struct.pack(">HI", self.src[1], self.src[0])
        return self.frame(struct.pack("<BBHIQQ64s", 2, RTS, 0, 0, 0, 1, address))

    def cts(self) -> bytes:
        return self.frame(struct.pack("<BBHIQQQ", 2, CTS, 0, 0, 0, 1, 1))

    def message(self, seq: int) -> bytes:
        return self.frame(struct.pack("<BBHIQ64x", 2, MSG, INLINE, 1, seq))

    def ack(self, expected: int) -> bytes:
        return self.frame(struct.pack("<BBHIQII8x", 2, ACK, 0, 1, expected, 0, 128))


def conversations(shape: Shape) -> list[tuple[Route, Route]]:
    """A hundred ranks on this node, each talking to one port of many other hosts."""
    ends = (((0x0A4D0001, 20_000 + flow % 100), (0x0A4D0100 + flow // 100, 30_000)) for flow in range(shape.flows))
    return [(Route(here, there, shape), Route(there, here, shape)) for here, there in ends]


def frames(shape: Shape, messages: int) -> Iterator[bytes]:
    """Handshakes, then `messages` of 64 bytes on each flow with their ACKs. Each round has a new random order."""
    pairs = conversations(shape)
    for out, back in pairs:
        yield from (out.rts(), back.cts())
    order = random.Random(1)
    for seq in range(messages + shape.in_flight - 1):
        if seq < messages:
            order.shuffle(pairs)
            yield from (out.message(seq) for out, _ in pairs)
        if seq + 1 >= shape.in_flight:
            order.shuffle(pairs)
            yield from (back.ack(seq + 2 - shape.in_flight) for _, back in pairs)


def write(path: Path, made: Iterable[bytes]) -> Path:
    """Four frames a microsecond, so that a round of 100,000 flows is no stall."""
    return pcaps.write(path, (pcaps.Record(START_NS + 250 * at, data, len(data)) for at, data in enumerate(made)))
