"""What a busy node costs: many flows at once, and more packets than can be taken."""

import os
import re
import signal
from pathlib import Path
from typing import Iterator

import rxd_traffic
from measure import FABDUMP, Row, cost_once, data_file, require_healthy, summary_against_tcpdump
from programs import Host, background, network, run
from rxd_traffic import Shape

PACKETS = 3_000_000
CONVERSATIONS = 60_000
REPLAYS = 10


def rxd_capture(shape: Shape, messages: int) -> Path:
    """With `messages` on each flow, all of which fabdump must count."""
    path = data_file("rxd-{flows}x{0}-{in_flight}-deep-vlan-{vlan}-ipv6-{ipv6}.pcap".format(messages, **vars(shape)))
    if not path.exists():
        rxd_traffic.write(path.with_suffix(".part"), rxd_traffic.frames(shape, messages)).rename(path)
    each = {"RTS": 1, "CTS": 1, "MSG": messages, "ACK": messages}
    report = require_healthy(path, {"rxd": sum(each.values()) * shape.flows})
    if len(report["flows"]) != 2 * shape.flows or report["open_operations"]:
        raise AssertionError(f"{path.name} is not tracked in full: {report['verdict']}")
    return path


def speed(what: str, shape: Shape, at_most: float) -> Row:
    return summary_against_tcpdump(what, rxd_capture(shape, PACKETS // (2 * shape.flows)), at_most)


def memory() -> Row:
    peak = cost_once([FABDUMP, "--summary", "-r", rxd_capture(Shape(CONVERSATIONS), 5)]).peak_mib
    return Row(f"peak memory for each of {CONVERSATIONS} RXD conversations", peak * 1024 / CONVERSATIONS, "KiB",
               at_most=2.5, detail=f"{peak:.0f} MiB")


def number(pattern: str, text: str) -> float:
    found = re.search(pattern, text)
    if found is None:
        raise RuntimeError(f"no '{pattern}' in:\n{text}")
    return float(found[1])


def dropped_under_replay(sender: Host, listener: list[str | Path], counted: str, niceness: int) -> tuple[float, float]:
    """The percentage of packets that the listener did not get, and how many a second were sent.

    tcpreplay cannot outrun either tool, so the listener shares its core with a busy loop that outranks it.
    """
    replayed = rxd_capture(Shape(100), 1000)
    listener_core, sender_core = (["taskset", "-c", core] for core in sorted(os.sched_getaffinity(0))[:2])
    # Both are in one session, since the scheduler may weigh sessions equally whatever their processes' priority.
    beside_busy_loop = ["sh", "-c", 'while :; do :; done >/dev/null 2>&1 & exec "$@"', "sh", "nice", "-n", niceness]
    with background(*listener_core, *beside_busy_loop, *listener) as process:
        while "listening on" not in process.stderr.readline():
            if process.poll() is not None:
                raise RuntimeError(f"{listener} did not start")
        replay = run(*sender_core, *sender.shell, "tcpreplay", "--topspeed", "--preload-pcap", f"--loop={REPLAYS}",
                     "-i", "replay", replayed, timeout=300).stdout
        run("sleep", 1.5)  # tcpdump gets its last block on a one-second timer
        process.send_signal(signal.SIGINT)
        report = "".join(process.communicate(timeout=60))
    sent = number(r"Successful packets:\s+(\d+)", replay)
    return 100 * max(sent - number(counted, report), 0) / sent, number(r"([\d.]+) pps", replay)


def overload() -> Row:
    with network(2) as (_, (sender, receiver)):
        run(*sender.shell, "ip", "link", "add", "replay", "up", "type", "veth", "peer", "name", "replay",
            "netns", receiver.namespace)
        run(*receiver.shell, "ip", "link", "set", "replay", "up")
        fabdump = [*receiver.shell, FABDUMP, "-i", "replay", "--summary", "udp"]
        tcpdump = [*receiver.shell, "tcpdump", "-i", "replay", "-Z", "root", "-w", "/dev/null", "udp"]
        for niceness in (10, 13, 16, 19):  # until one of the two cannot keep up
            ours, rate = dropped_under_replay(sender, fabdump, r"(\d+) packets in ", niceness)
            theirs, _ = dropped_under_replay(sender, tcpdump, r"(\d+) packets captured", niceness)
            if ours or theirs:
                return Row("live, short of CPU: --summary's drops less tcpdump -w's", ours - theirs, "%", at_most=0,
                           detail=f"{ours:.2f}%, {theirs:.2f}% at {rate / 1e6:.2f} M packets/s and nice {niceness}")
    raise AssertionError(f"neither tool dropped a packet at {rate:.0f} a second, which compares nothing")


def rows() -> Iterator[Row]:
    yield speed("10000 RXD flows, VLAN, 4 deep", Shape(10_000, in_flight=4, vlan=True), at_most=3)
    yield speed("1000 RXD flows, IPv6, 128 deep", Shape(1_000, in_flight=128, ipv6=True), at_most=3)
    yield memory()
    yield overload()
