"""Classic pcap files as lists of records, for tests that bend a sample into the shapes that users bring."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable


@dataclass(frozen=True)
class Record:
    nanoseconds: int
    data: bytes
    length: int


def read(path: Path) -> tuple[int, list[Record]]:
    """The link type and the records of a little-endian file."""
    content = path.read_bytes()
    magic, *_, link = struct.unpack_from("<IHHIIII", content)
    unit = {0xA1B2C3D4: 1000, 0xA1B23C4D: 1}[magic]
    records, at = [], 24
    while at < len(content):
        seconds, fraction, kept, length = struct.unpack_from("<IIII", content, at)
        records.append(Record(seconds * 10**9 + fraction * unit, content[at + 16 : at + 16 + kept], length))
        at += 16 + kept
    return link, records


def write(path: Path, records: Iterable[Record], link: int = 1, order: str = "<") -> Path:
    with path.open("wb") as file:
        file.write(struct.pack(order + "IHHIIII", 0xA1B23C4D, 2, 4, 0, 0, 262144, link))
        for record in records:
            header = struct.pack(order + "IIII", *divmod(record.nanoseconds, 10**9), len(record.data), record.length)
            file.write(header + record.data)
    return path


def udp_frame(src: int, dst: int, src_port: int, dst_port: int, payload: bytes) -> bytes:
    ip = struct.pack(">BBHHHBBHII", 0x45, 0, 28 + len(payload), 0, 0, 64, 17, 0, src, dst)
    udp = struct.pack(">HHHH", src_port, dst_port, 8 + len(payload), 0)
    return bytes.fromhex("020000000002 020000000001 0800") + ip + udp + payload
