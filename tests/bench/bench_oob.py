"""fabdump beside tcpdump, on a job that forwards a great deal of output."""

import struct
from pathlib import Path
from typing import Iterator

from measure import FABDUMP, Row, cost_once, data_file, require_healthy, summary_against_tcpdump

DAEMONS = 16
JOB = 0x1234 << 16
MPIRUN = 0x0A000064


def frame(src: int, dst: int, ports: tuple[int, int], seq: int, ack: int, payload: bytes) -> bytes:
    ip = struct.pack(">BBHHHBBHII", 0x45, 0, 40 + len(payload), 0, 0, 64, 6, 0, src, dst)
    tcp = struct.pack(">HHIIBBHHH", *ports, seq, ack, 0x50, 0x10, 65535, 0, 0)
    return bytes.fromhex("020000000002 020000000001 0800") + ip + tcp + payload


def output_message(vpid: int) -> bytes:
    line = b"step 1234: residual 1.2345e-06, 17 iterations\n"
    payload = struct.pack(">IHIIII", 1, 2, 1, JOB + 1, vpid, len(line)) + line
    return struct.pack("<IIII", JOB, vpid, JOB, 0) + struct.pack(">IIIB35s", 2, 0xFFFFFFFF, len(payload), 4, b"radix") + payload


def generated(packets: int) -> Path:
    """One line of output in a segment, each acknowledged: the most messages that a packet count can hold."""
    path = data_file(f"oob-{packets}.pcap")
    if path.exists():
        return path
    messages = [output_message(vpid) for vpid in range(DAEMONS + 1)]
    unfinished = path.with_suffix(".part")
    with unfinished.open("wb") as file:
        file.write(struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1))
        for number in range(packets // 2):
            turn, vpid = number // DAEMONS, number % DAEMONS + 1
            node, size = 0x0A000000 + vpid, len(messages[vpid])
            for data in (frame(node, MPIRUN, (50000, 40000), turn * size, 1, messages[vpid]),
                         frame(MPIRUN, node, (40000, 50000), 1, (turn + 1) * size, b"")):
                file.write(struct.pack("<IIII", 1_700_000_000 + number // 10**6, number % 10**6, len(data), len(data)) + data)
    return unfinished.rename(path)


def rows() -> Iterator[Row]:
    capture = generated(1_000_000)
    require_healthy(capture, {"oob": 500_000})
    yield summary_against_tcpdump("OOB output", capture, at_most=5)
    whole, tenth = (cost_once([FABDUMP, "--summary", "-r", path]) for path in (capture, generated(100_000)))
    yield Row("OOB: peak memory at ten times the packets", whole.peak_mib / tenth.peak_mib, "x", at_most=1.05)
