"""fabview on ten million messages, beside fabdump and beside itself on a hundred thousand."""

import subprocess
from pathlib import Path
from typing import Iterator

from measure import BUILD, FABDUMP, Row, data_file, side_by_side

FABVIEW = BUILD / "bin" / "fabview"
VIEW_BENCH = BUILD / "tests" / "bin" / "view_bench"
MANY = 10_000_000


def pingpong(packets: int, conversations: int) -> Path:
    path = data_file(f"view-{packets}-{conversations}.pcap")
    if not path.exists():
        unfinished = path.with_suffix(".part")
        subprocess.run([VIEW_BENCH, "write", unfinished, str(packets), str(conversations)], check=True, capture_output=True)
        unfinished.rename(path)
    return path


def in_viewer(action: str, large: Path, small: Path) -> dict[str, tuple[float, float]]:
    output = subprocess.run([VIEW_BENCH, action, large, small], check=True, capture_output=True, text=True).stdout
    cells = (line.split("\t") for line in output.splitlines())
    return {name: (float(first), float(second)) for name, first, second in cells}


def rows() -> Iterator[Row]:
    large = pingpong(MANY, 4)
    # The whole program, from its start to the first picture.
    ours, theirs = side_by_side([FABVIEW, large, "--screenshot", data_file("view.png")],
                                [FABDUMP, "--summary", "-r", large])
    yield Row("fabview, 10 million messages: loading over --summary", ours.cpu_seconds / theirs.cpu_seconds, "x",
              at_most=3, detail=f"{ours.cpu_seconds:.2f} s, {theirs.cpu_seconds:.2f} s")

    frames = in_viewer("repaint", large, pingpong(100_000, 4))
    spooled, _ = frames.pop("spooled")
    yield Row("fabview: peak memory a message", ours.peak_mib * 2**20 / MANY, "bytes", at_most=64,
              detail=f"and {spooled / MANY:.0f} in a temporary file")
    zoom, (many, few) = max(frames.items(), key=lambda item: item[1][0] / item[1][1])
    yield Row("fabview: repaint over that of 100,000, at the worst zoom", many / few, "x", at_most=2,
              detail=f"{many:.1f} ms, {few:.1f} ms with {zoom} in view; slowest {max(frames.values())[0]:.1f} ms")

    many, few = in_viewer("scroll", pingpong(5_000_000, 5000), pingpong(5000, 5))["scroll"]
    yield Row("fabview: a frame of scrolling 5,000 lanes over 5", many / few, "x", at_most=2,
              detail=f"{many:.1f} ms, {few:.1f} ms")
