"""Floods, in 1 GiB of address space. tests/bench/bench_limits.py measures how their cost grows."""

import resource
import tempfile
import unittest
from pathlib import Path

import floods
import pcaps
from programs import FABDUMP, main, run

# The packets that it takes, and the table that fills.
PAST_A_CAP = {
    "IP first fragments": (1000, "IP datagrams being reassembled"),
    "RXD one-packet flows": (70_000, "RXD conversations reached"),
    "RXD unconfirmed flows": (70_000, "RXD conversations awaiting confirmation"),
    "RXD endless holes": (10_000, "RXD packets remembered in flight"),
    "MXLND many hosts": (140_000, "MXoE conversations"),
    "OOB many hosts": (280_000, "OOB connections"),
}


def in_one_gibibyte():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


class Floods(unittest.TestCase):
    def summary_of(self, name, count):
        with tempfile.TemporaryDirectory() as folder:
            capture = floods.write(name, count, Path(folder, "flood.pcap"))
            return run(FABDUMP, "--summary", "--findings", "-v", "-r", capture, preexec_fn=in_one_gibibyte).stdout

    def test_a_full_table_is_named(self):
        for name, (count, table) in PAST_A_CAP.items():
            with self.subTest(name):
                self.assertIn(table, " ".join(self.summary_of(name, count).split()))
                self.assertNotIn("limit_reached", self.summary_of(name, 400))

    def test_wild_sequence_numbers_are_read_to_the_end(self):
        for name in floods.FLOODS.keys() - PAST_A_CAP.keys():
            with self.subTest(name):
                self.assertIn("50000 packets", self.summary_of(name, 50_000))

    def test_out_of_memory_is_a_message_and_keeps_what_was_written(self):
        def little_data():
            resource.setrlimit(resource.RLIMIT_DATA, (16 << 20, 16 << 20))

        with tempfile.TemporaryDirectory() as folder:
            capture, copy = floods.write("RXD one-packet flows", 70_000, Path(folder, "flood.pcap")), Path(folder, "copy.pcap")
            done = run(FABDUMP, "-r", capture, "-w", copy, preexec_fn=little_data, status=1)
            self.assertRegex(done.stderr, r"\Afabdump: out of memory; .*\n\Z")
            kept = pcaps.read(copy)[1]
            self.assertGreater(len(kept), 100)
            self.assertEqual(kept, pcaps.read(capture)[1][: len(kept)])


if __name__ == "__main__":
    main()
