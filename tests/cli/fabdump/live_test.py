"""Live capture, in network namespaces."""

import json
import signal
import sys
import tempfile
import unittest
from pathlib import Path

from programs import FABDUMP, alarms, interrupt, main, network, run, summary, wait_until

SENDER = """
import socket, struct, sys
out = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for seq in range(int(sys.argv[1])):
    out.sendto(struct.pack("<BBHIQ", 2, 0, 0x20, 1, seq) + bytes(1000), ("10.77.0.2", 20400))
"""


class Live(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.switch, (cls.host, _) = cls.enterClassContext(network(2))

    def send(self, count):
        run(*self.host.shell, sys.executable, "-c", SENDER, count)

    def test_ctrl_c_drains_what_was_captured(self):
        with tempfile.TemporaryDirectory() as folder:
            with self.host.fabdump("--summary", "--json", "-w", Path(folder, "out.pcap"), "udp") as fabdump:
                self.send(50)
                report = json.loads(interrupt(fabdump))
            self.assertEqual(report["protocols"]["rxd"]["types"], {"MSG": 50})
            self.assertEqual(summary("-r", Path(folder, "out.pcap"))["flows"], report["flows"])

    def test_any_counts_a_bridged_packet_once(self):
        with self.switch.fabdump("--summary", "--json", "udp", interface="any") as fabdump:
            self.send(50)
            report = json.loads(interrupt(fabdump))
        self.assertEqual(report["protocols"]["rxd"]["types"], {"MSG": 50})
        self.assertGreaterEqual(report["capture"]["duplicates"], 50)

    def test_kernel_drops_are_reported(self):
        with self.host.fabdump("--summary", "--json", "-B", 1024, "-s", 2000, "udp") as fabdump:
            fabdump.send_signal(signal.SIGSTOP)
            wait_until(lambda: "(stopped)" in Path(f"/proc/{fabdump.pid}/status").read_text(), "fabdump stops")
            self.send(5000)
            fabdump.send_signal(signal.SIGCONT)
            self.assertEqual(alarms(json.loads(interrupt(fabdump))), {"capture.kernel_drops"})

    def test_silence_raises_a_finding(self):
        handshake = """
import socket, struct
a, b = (socket.socket(socket.AF_INET, socket.SOCK_DGRAM) for _ in "ab")
a.bind(("127.0.0.1", 41000)); b.bind(("127.0.0.1", 20400))
a.sendto(struct.pack("<BB14xQH", 2, 9, 1, 2) + struct.pack(">H4B56x", 41000, 127, 0, 0, 1), b.getsockname())
b.sendto(struct.pack("<BB14xQQ", 2, 10, 1, 1), a.getsockname())
"""
        with self.host.fabdump("--json", "--findings", "--duration", 60, interface="lo") as fabdump:
            run(*self.host.shell, sys.executable, "-c", handshake)
            self.assertEqual(json.loads(fabdump.stdout.readline())["id"], "rxd.sender_stalled")

    def test_privileges_are_given_up(self):
        with self.host.fabdump() as fabdump:
            status = dict(line.split(":\t") for line in Path(f"/proc/{fabdump.pid}/status").read_text().splitlines() if ":\t" in line)
        self.assertEqual(int(status["CapPrm"], 16), 0)
        self.assertEqual(status["NoNewPrivs"], "1")

    def test_duration_ends_a_silent_capture(self):
        done = run(*self.host.shell, FABDUMP, "-nni", "eth0", "--duration", "0.2", "udp")
        self.assertIn("Nothing recognised", done.stderr)

    def test_refusals_name_the_cure(self):
        self.assertIn("eth0", run(*self.host.shell, FABDUMP, "-D").stdout)
        self.assertIn("fabdump -D", run(*self.host.shell, FABDUMP, "-i", "eth9", status=1).stderr)
        powerless = ["setpriv", "--bounding-set=-net_raw,-net_admin", "--inh-caps=-all"]
        self.assertIn("CAP_NET_RAW", run(*self.host.shell, *powerless, FABDUMP, "-i", "eth0", status=1).stderr)


if __name__ == "__main__":
    main(needs_namespaces=True)
