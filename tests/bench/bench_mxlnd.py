"""fabdump beside tcpdump, on recorded MXLND traffic that is renumbered and repeated."""

import itertools
import json
import struct
import subprocess
from pathlib import Path
from typing import Iterator

import pcaps
from measure import FABDUMP, Row, cost_once, data_file, summary_against_tcpdump

SAMPLE = Path(__file__).resolve().parents[2] / "samples/mxlnd/v1-eager-noop.pcap"
TRUC, CONNECT = 35, 36
TAKES_A_CREDIT = (0x1, 0xE)


def sender(frame: bytes) -> int:
    return frame[11] - 1


def steady_stretch(records: list[pcaps.Record]) -> tuple[int, int]:
    """The longest run of frames that leaves both balances, and what is unacknowledged, as it found them."""
    credits, sent, acked = [0, 0], [1, 1], [1, 1]
    first_seen: dict[tuple[int, ...], int] = {}
    stretches = []
    for count, record in enumerate(records, 1):
        frame, side = record.data, sender(record.data)
        if frame[16] == CONNECT:
            continue
        acked[1 - side] = struct.unpack_from(">H", frame, 30 if frame[16] == TRUC else 26)[0]
        if frame[16] != TRUC:
            sent[side] += 1
            if frame[28] >> 4 not in TAKES_A_CREDIT:
                first_seen.clear()
                continue
            credits[side] -= 1
            credits[1 - side] += frame[frame.index(b"01XM") + 7]
        state = (*credits, sent[0] - acked[0], sent[1] - acked[1])
        stretches.append((first_seen.setdefault(state, count), count))
    return max(stretches, key=lambda stretch: stretch[1] - stretch[0])


def endless_frames() -> Iterator[bytes]:
    records = pcaps.read(SAMPLE)[1]
    start, end = steady_stretch(records)
    yield from (record.data for record in records[:start])
    cycle = [record.data for record in records[start:end]]
    libacks = [sum(sender(frame) == side and frame[16] == TRUC for frame in cycle) for side in (0, 1)]
    numbers = [sum(sender(frame) == side and frame[16] != TRUC for frame in cycle) for side in (0, 1)]
    for lap in itertools.count():
        for original in cycle:
            frame, side = bytearray(original), sender(original)
            if frame[16] == TRUC:
                steps = [(">H", 30, numbers[1 - side], 1 << 14), (">I", 36, libacks[side], 1 << 32)]
            else:
                steps = [(">H", 24, numbers[side], 1 << 14), (">H", 26, numbers[1 - side], 1 << 14)]
            for layout, offset, step, wrap in steps:
                struct.pack_into(layout, frame, offset, (struct.unpack_from(layout, frame, offset)[0] + lap * step) % wrap)
            yield bytes(frame)


def capture_of(count: int) -> Path:
    path = data_file(f"mxlnd-{count}.pcap")
    if not path.exists():
        times = itertools.count(1_700_000_000 * 10**9, 10_000)
        frames = itertools.islice(endless_frames(), count)
        records = (pcaps.Record(time, frame, len(frame)) for time, frame in zip(times, frames))
        pcaps.write(path.with_suffix(".part"), records).rename(path)
    return path


def require_all_tracked(capture: Path) -> None:
    """Frames that were dropped as resends would cost too little."""
    run = subprocess.run([FABDUMP, "--summary", "--json", "-r", capture], check=True, capture_output=True)
    summary = json.loads(run.stdout)
    frames, messages = (summary["protocols"][name]["types"] for name in ("mxoe", "mxlnd"))
    if summary["findings"] or sum(messages.values()) != frames["SMALL"] + frames["MEDIUM"]:
        raise RuntimeError(f"{capture} is not tracked as healthy traffic: {summary['verdict']}")


def rows() -> Iterator[Row]:
    capture = capture_of(1_000_000)
    require_all_tracked(capture)
    yield summary_against_tcpdump("MXLND", capture, at_most=3)
    whole, tenth = (cost_once([FABDUMP, "--summary", "-r", path]) for path in (capture, capture_of(100_000)))
    yield Row("MXLND: peak memory at ten times the frames", whole.peak_mib / tenth.peak_mib, "x", at_most=1.05,
              detail=f"{whole.peak_mib:.1f} MiB, {tenth.peak_mib:.1f} MiB")
