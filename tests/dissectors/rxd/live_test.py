"""Debian's fi_pingpong between two network namespaces, under live fabdump."""

import json
import unittest
from contextlib import contextmanager

from programs import alarms, background, interrupt, main, network, run, wait_until

PINGPONG = ["fi_pingpong", "-p", "udp;ofi_rxd", "-e", "rdm", "-S", "64", "-d", "eth0"]
# Two busy-polling processes on a loaded machine truly cause these, and neither waits for the other's last ACK.
FROM_LOAD = {"rxd.retransmit_storm", "rxd.receiver_stalled", "rxd.sender_stalled"}


@contextmanager
def pingpong(client, server, trips):
    with background(*server.shell, *PINGPONG, "-I", trips) as answering:
        wait_until(lambda: ":47592" in run(*server.shell, "ss", "-Hltn").stdout, "fi_pingpong listens")
        with background(*client.shell, *PINGPONG, "-I", trips, server.address) as calling:
            yield calling, answering


class RealPingPong(unittest.TestCase):
    def watch(self, drop_rule=None):
        with network(2) as (_, (client, server)):
            if drop_rule:
                server.filter(drop_rule)
            with client.fabdump("--summary", "--json", "udp") as fabdump:
                with pingpong(client, server, 200) as (calling, _):
                    self.assertEqual(calling.wait(timeout=120), 0)
                report = json.loads(interrupt(fabdump))
        self.assertGreaterEqual(report["protocols"]["rxd"]["types"]["MSG"], 400)
        return report

    def test_a_clean_run_shows_no_loss(self):
        self.assertEqual(alarms(self.watch()) - FROM_LOAD, set())

    def test_dropped_messages_are_reported(self):
        report = self.watch("meta l4proto udp @th,72,8 0 numgen inc mod 20 == 10 drop")
        self.assertEqual(alarms(report) - FROM_LOAD, {"rxd.loss"})
        self.assertEqual({f["src"].split(":")[0] for f in report["findings"] if f["id"] == "rxd.loss"}, {"10.77.0.1"})

    def test_a_stall_is_reported_while_it_lasts(self):
        with network(2) as (_, (client, server)):
            server.filter("meta l4proto udp @th,72,8 0 @th,128,8 5 drop")  # seq 5 never arrives
            with client.fabdump("--json", "--findings", "--duration", 60, "udp") as fabdump:
                with pingpong(client, server, 200) as (_, answering):
                    lines = (json.loads(line) for line in fabdump.stdout)
                    stall = next(line for line in lines if "to acknowledge seq 5" in line.get("evidence", ""))
                    self.assertIsNone(answering.poll())
        self.assertEqual(stall["id"], "rxd.receiver_stalled")


if __name__ == "__main__":
    main(needs_namespaces=True)
