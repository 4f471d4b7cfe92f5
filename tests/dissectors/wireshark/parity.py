#!/usr/bin/env python3
"""Checks that tshark with the plugin says what fabdump says about every capture in the folders.

    parity.py FOLDER_OR_FILE...

Message counts and finding ids must agree in one pass and in two, in the tree and in the statistics. A display
filter must not change a frame's tree. Where fabdump recognises nothing, the plugin must add nothing.
"""

import json
import os
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Iterator

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parents[2] / "support"))

from programs import FABDUMP, run, summary
from tshark import Tshark, own_exceptions, own_protocols, pdml_frames, pdml_labels, statistics, tshark

CAPTURE_SUFFIXES = {".pcap", ".pcapng", ".cap", ".erf"}
FILTER_NAMES = {"mesh": "mesh_peer", "oob": "ompi_oob"}  # the others keep their names
WIRESHARKS_OWN = {"capture.truncated_file", "capture.kernel_drops"}  # no dissector is told; Wireshark reports them itself
ONE_WAY_TIMEOUT = 3  # seconds for which a hole in one-way TCP may still be filled


def captures(paths: list[Path]) -> list[Path]:
    files = [file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
    return [file for file in files if CAPTURE_SUFFIXES & set(file.suffixes)]


def filter_name(name: str) -> str:
    protocol, dot, rest = name.partition(".")
    return FILTER_NAMES.get(protocol, protocol) + dot + rest


def differ(what: str, theirs: Any, ours: Any) -> Iterator[str]:
    if theirs != ours:
        yield f"{what}: tshark has {theirs}, fabdump {ours}"


def types_in_tree(pdml: str, protocol: str) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for label, count in pdml_labels(pdml, filter_name(f"{protocol}.type")).items():
        name = re.search(r": (\S+) \(", label)[1]
        counts[name] += count
    del counts["Unknown"]
    return dict(counts)


def types_printed(capture: Path, protocol: str) -> dict[str, int]:
    """Unlike the summary's counts, these include messages of which only the start was seen."""
    lines = map(json.loads, run(FABDUMP, "--json", "--proto", protocol, "-r", capture).stdout.splitlines())
    counts = Counter(line["type"] for line in lines if line.get("protocol") == protocol and "type" in line)
    del counts["UNKNOWN"]
    return dict(counts)


def raised_before_the_end(capture: Path, report: dict[str, Any]) -> set[str]:
    """The findings that one pass must show: fabdump raises them before the last packet, or ahead of a message."""
    lines = list(map(json.loads, run(FABDUMP, "--json", "-r", capture).stdout.splitlines()))
    last_message = max((index for index, line in enumerate(lines) if line["kind"] == "message"), default=0)
    end = report["capture"]["last_time"]

    def is_early(index: int, finding: dict[str, Any]) -> bool:
        if finding["id"] == "capture.gap" and finding["evidence"].endswith("never appeared"):
            return finding["time"] + ONE_WAY_TIMEOUT < end  # it is dated by its hole
        return index < last_message or finding["time"] < end

    return {line["id"] for index, line in enumerate(lines) if line["kind"] == "finding" and is_early(index, line)}


def check_statistics(output: str, report: dict[str, Any], ids: set[str]) -> Iterator[str]:
    rows = statistics(output)
    tables = [row.rows["Messages"].rows for row in rows.values() if "Messages" in row.rows]
    theirs = sorted(sorted((name, row.count) for name, row in table.items()) for table in tables)
    ours = sorted(sorted(protocol["types"].items()) for protocol in report["protocols"].values())
    yield from differ("messages in the statistics", theirs, ours)
    yield from differ("findings in the statistics", set(rows["Findings"].rows) if "Findings" in rows else set(), ids)


def check_tree(pdml: str, printed: dict[str, dict[str, int]], ids: set[str], required: set[str]) -> Iterator[str]:
    """The tree may show the findings in `ids`, and must show those of them that are `required`."""
    shown = {label.removeprefix("Finding: ") for label in pdml_labels(pdml, "fabscope.finding")}
    # Only the end of the file releases what waits behind a hole in one-way TCP: too late for one pass.
    held_to_the_end = "capture.gap" in ids - required - shown
    for name, types in printed.items():
        found = types_in_tree(pdml, name)
        if not (held_to_the_end and Counter(found) <= Counter(types)):
            yield from differ(f"{name} messages in the tree", found, types)
    if not printed:
        ids = {id for id in ids if not id.startswith("capture.")}
    yield from differ("findings in the tree", shown, ids & (required | shown))
    yield from (f"{id} is no expert info" for id in shown if not pdml_labels(pdml, filter_name(id)))
    if not ids and not printed and ' name="fabscope' in pdml:
        yield "the plugin claims a frame"
    yield from own_exceptions(pdml)


def check(shark: Tshark, capture: Path) -> Iterator[str]:
    report = summary("-r", capture)
    ids = {finding["id"] for finding in report["findings"]} - WIRESHARKS_OWN
    printed = {name: types_printed(capture, name) for name in report["protocols"]}
    reading = ("-n", "-r", shark.readable(capture), "-T", "pdml")
    for passes in ([], ["-2"]) if report["protocols"] or ids else ([],):
        output = shark(*reading, *passes, "-z", "fabscope,tree")
        # One pass cannot go back to a frame with what the end of the file showed.
        required = ids if passes or not ids else raised_before_the_end(capture, report)
        for problem in (*check_tree(output, printed, ids, required), *check_statistics(output, report, ids)):
            yield f"{'two passes' if passes else 'one pass'}: {problem}"
    if not report["protocols"]:
        return
    # With a filter the first pass builds a tree, and the second shows only some frames.
    whole = pdml_frames(output)
    filtered = pdml_frames(shark(*reading, "-2", "-Y", "fabscope.flow && !(frame.number & 2)"))
    wanted = [number for number, frame in whole.items() if '"fabscope.flow"' in frame and not number & 2]
    if missing := set(wanted) - set(filtered):
        yield f"the filter misses frames {sorted(missing)}"
    if changed := [number for number, frame in filtered.items() if own_part(frame) != own_part(whole[number])]:
        yield f"the filter changes frames {changed}"


def own_part(frame: str) -> str:
    """Without the one field that depends on which frames are displayed."""
    return re.sub(r'<field name="frame\.time_delta_displayed".*', "", frame)


def main(arguments: list[str]) -> int:
    files = captures([Path(argument) for argument in arguments])
    if not files:
        sys.exit(f"no captures to check\n{__doc__}")

    def problems(file: Path) -> list[str]:
        try:
            return list(check(shark, file))
        except AssertionError as error:
            return [str(error)]

    own_protocols()
    failed = 0
    with tshark() as shark, ThreadPoolExecutor(os.cpu_count()) as pool:
        for file, found in zip(files, pool.map(problems, files)):
            failed += bool(found)
            for problem in found:
                print(f"{file}: {problem}", flush=True)
    print(f"tshark and fabdump agree on {len(files) - failed} of {len(files)} captures")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
