"""Every capture under samples/, in real tshark."""

import struct
import unittest
from pathlib import Path

import parity
import programs
from programs import SAMPLES
from tshark import own_exceptions, tshark

SNAP_LENGTHS = (1, 14, 20, 34, 43, 46, 50, 54, 58, 62, 66, 67, 70, 74, 78, 82, 90, 98, 110, 130, 160, 200, 300)
PACKETS_A_CUT = 60
PCAP_HEADER = 24
RECORD = struct.Struct("<8sII")


def records(pcap: bytes) -> list[tuple[bytes, bytes, int]]:
    found, offset = [], PCAP_HEADER
    while offset + RECORD.size <= len(pcap):
        stamp, captured, length = RECORD.unpack_from(pcap, offset)
        offset += RECORD.size + captured
        found.append((stamp, pcap[offset - captured : offset], length))
    return found


def as_pcap(sample: Path) -> bytes:
    pcap = sample.read_bytes()
    if pcap.startswith(b"\xd4\xc3\xb2\xa1"):
        return pcap
    return programs.run("editcap", "-F", "pcap", sample, "-", text=False).stdout


def cut_over_and_over(pcap: bytes) -> bytes:
    """The first packets at each snap length in turn."""
    packets = (records(pcap) * PACKETS_A_CUT)[:PACKETS_A_CUT]
    return b"".join(
        RECORD.pack(stamp, len(data[:snap]), length) + data[:snap]
        for snap in SNAP_LENGTHS
        for stamp, data, length in packets
    )


class Samples(unittest.TestCase):
    def test_tshark_agrees_with_fabdump(self):
        self.assertEqual(parity.main([str(SAMPLES)]), 0)

    def test_no_snap_length_makes_a_dissector_throw(self):
        by_file_header: dict[bytes, bytearray] = {}
        for pcap in map(as_pcap, parity.captures([SAMPLES])):
            by_file_header.setdefault(pcap[:PCAP_HEADER], bytearray()).extend(cut_over_and_over(pcap))
        self.assertTrue(by_file_header)
        with tshark() as shark:
            cut = shark.home / "cut.pcap"
            for header, packets in by_file_header.items():
                cut.write_bytes(header + packets)
                cut.chmod(0o644)
                # -M starts a new session for each sample and snap length.
                output = shark("-n", "-r", cut, "-M", PACKETS_A_CUT, "-O", "fabscope")
                self.assertEqual(own_exceptions(output), set())
                self.assertTrue("capture.snap_length" in output)


if __name__ == "__main__":
    programs.main()
