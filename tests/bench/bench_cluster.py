"""What a busy node costs: many flows at once, and a link at top speed."""

import random
import re
import signal
import struct
from pathlib import Path
from typing import Iterator

import pcaps
from measure import FABDUMP, Row, data_file, side_by_side
from programs import Host, background, network, run

PACKETS = 3_000_000
FLOWS = 10_000
REPLAYED_PACKETS = 200_000
REPLAYS = 10
MSG, RTS, CTS, ACK = 0, 9, 10, 11
INLINE = 0x20


def frame(src: tuple[int, int], dst: tuple[int, int], payload: bytes) -> bytes:
    return pcaps.udp_frame(src[0], dst[0], src[1], dst[1], payload)


def rxd_frames(flows: int, packets: int) -> Iterator[bytes]:
    """Rounds in which every flow sends 64 bytes, and only then is each acknowledged, in a new order each time."""
    here = [(0x0A4D0001, 20_000 + flow % 100) for flow in range(flows)]
    there = [(0x0A4D0100 + flow // 100, 30_000) for flow in range(flows)]
    for src, dst in zip(here, there):
        address = struct.pack("<H", 2) + struct.pack(">HI", src[1], src[0])
        yield frame(src, dst, struct.pack("<BBHIQQ64s", 2, RTS, 0, 0, 0, 1, address))
        yield frame(dst, src, struct.pack("<BBHIQQQ", 2, CTS, 0, 0, 0, 1, 1))
    heads = [
        (frame(src, dst, bytes(80))[:-80], frame(dst, src, bytes(32))[:-32]) for src, dst in zip(here, there)
    ]
    order = random.Random(1)
    for seq in range(packets // (2 * flows)):
        message = struct.pack("<BBHIQ64x", 2, MSG, INLINE, 1, seq)
        answer = struct.pack("<BBHIQII8x", 2, ACK, 0, 1, seq + 1, 0, 128)
        order.shuffle(heads)
        yield from (head + message for head, _ in heads)
        yield from (head + answer for _, head in heads)


def rxd_capture(flows: int, packets: int) -> Path:
    path = data_file(f"rxd-{flows}-flows-{packets}.pcap")
    if not path.exists():
        stamped = enumerate(rxd_frames(flows, packets), 1_700_000_000 * 10**6)
        records = (pcaps.Record(1000 * micros, data, len(data)) for micros, data in stamped)
        pcaps.write(path.with_suffix(".part"), records).rename(path)
    return path


def many_flows() -> Row:
    many, one = side_by_side(*([FABDUMP, "--summary", "-r", rxd_capture(flows, PACKETS)] for flows in (FLOWS, 1)))
    return Row(
        f"{FLOWS} concurrent RXD flows over one, CPU time a packet",
        many.cpu_seconds / one.cpu_seconds,
        "x",
        at_most=2,
        detail=f"{many.cpu_seconds / PACKETS * 1e9:.0f} ns, {one.cpu_seconds / PACKETS * 1e9:.0f} ns",
    )


def dropped_under_replay(sender: Host, listener: list[str | Path], counted: str) -> tuple[float, float]:
    """The percentage of packets that the listener did not get, and how many a second were sent."""
    with background(*listener) as process:
        while "listening on" not in process.stderr.readline():
            if process.poll() is not None:
                raise RuntimeError(f"{listener} did not start")
        replay = run(*sender.shell, "tcpreplay", "--topspeed", "--preload-pcap", f"--loop={REPLAYS}", "-i", "replay",
                     rxd_capture(100, REPLAYED_PACKETS), timeout=300).stdout
        run("sleep", 1.5)  # tcpdump gets its last block on a one-second timer
        process.send_signal(signal.SIGINT)
        report = "".join(process.communicate(timeout=60))
    sent = number(r"Successful packets:\s+(\d+)", replay)
    return 100 * max(sent - number(counted, report), 0) / sent, number(r"([\d.]+) pps", replay)


def number(pattern: str, text: str) -> float:
    found = re.search(pattern, text)
    if found is None:
        raise RuntimeError(f"no '{pattern}' in:\n{text}")
    return float(found[1])


def top_speed() -> Row:
    with network(2) as (_, (sender, receiver)):
        run(*sender.shell, "ip", "link", "add", "replay", "up", "type", "veth", "peer", "name", "replay",
            "netns", receiver.namespace)
        run(*receiver.shell, "ip", "link", "set", "replay", "up")
        fabdump = [*receiver.shell, FABDUMP, "-i", "replay", "--summary", "udp"]
        tcpdump = [*receiver.shell, "tcpdump", "-i", "replay", "-Z", "root", "-w", "/dev/null", "udp"]
        ours, rate = dropped_under_replay(sender, fabdump, r"(\d+) packets in ")
        theirs, _ = dropped_under_replay(sender, tcpdump, r"(\d+) packets captured")
    return Row(
        "tcpreplay --topspeed: --summary's drops less tcpdump's",
        ours - theirs,
        "%",
        at_most=0,
        detail=f"{ours:.2f}%, {theirs:.2f}% at {rate / 1e6:.2f} M packets/s",
    )


def rows() -> Iterator[Row]:
    yield many_flows()
    yield top_speed()
