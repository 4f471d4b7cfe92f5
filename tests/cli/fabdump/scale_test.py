"""A fault among more flows or findings than a table holds must still be named."""

import tempfile
import unittest
from pathlib import Path

import pcaps
import rxd_traffic
from programs import FABDUMP, main, run
from rxd_traffic import Shape, conversations


class Scale(unittest.TestCase):
    def read(self, timed_frames, *options):
        records = (pcaps.Record(rxd_traffic.START_NS + int(seconds * 1e9), frame, len(frame)) for seconds, frame in timed_frames)
        with tempfile.TemporaryDirectory() as folder:
            return run(FABDUMP, *options, "-r", pcaps.write(Path(folder, "scale.pcap"), records)).stdout

    def stuck(self, flows, packet, rounds):
        """Every flow resends one packet each 4 s, as libfabric does at the end of its back-off."""
        routes = [out for out, _ in conversations(Shape(flows))]
        return ((4 * turn + index / flows, packet(route)) for turn in range(rounds) for index, route in enumerate(routes))

    def test_stuck_flows_joined_late_are_all_named(self):
        verdict = self.read(self.stuck(9000, lambda route: route.message(7), 6), "--summary").splitlines()[0]
        self.assertRegex(verdict, r"\b9000 flows")

    def test_a_full_table_still_reaches_a_verdict(self):
        verdict = self.read(self.stuck(75_000, lambda route: route.rts(), 3), "--summary")
        self.assertRegex(" ".join(verdict.split()), r"^[^!]{0,300} has waited \S+ s for \S+ to answer its RTS")

    def test_dead_peers_keep_their_endpoints_after_a_log_full_of_notes(self):
        def traffic():
            pairs = conversations(Shape(50_103))
            for out, back in pairs[:-3]:
                yield from ((0, frame) for frame in (out.rts(), out.message(0), out.message(0), back.ack(1)))
            for out, _ in pairs[-3:]:
                yield 0, out.rts()
            for seconds in (1, 2, 4, 8):
                yield from ((seconds, out.message(0)) for out, _ in pairs[-3:])

        lines = self.read(traffic(), "--findings").splitlines()
        dead = [line for line in lines if "rxd.dead_peer" in line]
        self.assertEqual([f"10.77.0.1:2000{port} has waited" in line for port, line in enumerate(dead)], [True] * 3)
        self.assertEqual(len([line for line in lines if "capture.limit_reached" in line]), 1)


if __name__ == "__main__":
    main()
