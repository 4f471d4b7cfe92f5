"""What fabdump prints, and how it ends."""

import fcntl
import json
import os
import pty
import struct
import tempfile
import termios
import unittest
from dataclasses import replace
from pathlib import Path

import pcaps
from programs import FABDUMP, SAMPLES, background, main, run, summary

CLEAN = SAMPLES / "rxd/clean-2.6.pcap"
DEAD = SAMPLES / "rxd/peer-dead-2.6.pcap"


def lines(*arguments):
    return run(FABDUMP, *arguments, env={**os.environ, "TZ": "UTC"}).stdout.splitlines()


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    shown = b""
    with background(FABDUMP, *arguments, stdout=theirs, stderr=theirs, env={"TERM": "xterm"}):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as screen:
            try:
                while chunk := screen.read(65536):
                    shown += chunk
            except OSError:  # how a terminal says that the program has closed it
                pass
    return shown.decode()


class Lines(unittest.TestCase):
    def test_a_line_a_message(self):
        shown = lines("-nr", CLEAN)
        self.assertEqual(len(shown), 33)
        self.assertEqual(shown[5], "16:49:08.953007 RXD 10.77.0.1:36994 > 10.77.0.2:25213: MSG seq 0 size 64, in flight 1")

    def test_stamps_are_tcpdumps(self):
        for flag in ("-n", "-tt", "-ttt", "-tttt", "-ttttt"):
            theirs = run("tcpdump", "-n", flag, "-r", CLEAN, env={**os.environ, "TZ": "UTC"}).stdout.splitlines()
            self.assertEqual([line.split(" RXD ")[0] for line in lines(flag, "-r", CLEAN)],
                             [line.split(" IP ")[0] for line in theirs], flag)

    def test_count_numbers_fields_and_hex(self):
        shown = lines("-t#vX", "-c", 1, "-r", CLEAN)
        self.assertRegex(shown[0], "^ +1 +RXD ")
        self.assertIn("    Source: 10.77.0.1:36994", shown)
        self.assertRegex(shown[-1], "^\t0x0050: ")

    def test_selection_leaves_tracking_whole(self):
        acks = lines("--type", "ack", "--peer", "10.77.0.2", "-r", CLEAN)
        self.assertEqual(acks, [line for line in lines("-r", CLEAN) if ": ACK " in line])
        self.assertIn("rtt", acks[0])
        self.assertEqual(lines("--peer", "10.77.0.9", "-r", CLEAN), [])
        self.assertTrue(all(" ** " in line for line in lines("--findings", "-r", DEAD)))

    def test_decode_as_skips_recognition(self):
        one_ack = ["-r", CLEAN, "-c", 1, "udp[9] == 11"]
        self.assertEqual(lines(*one_ack), [])
        self.assertIn("ACK 1", lines("--decode-as", "udp:25213=rxd", *one_ack)[0])

    def test_json_lines_agree_with_the_summary(self):
        objects = [json.loads(line) for line in lines("--json", "-r", DEAD)]
        report = summary("-r", DEAD)
        self.assertEqual(sum(o["kind"] == "message" for o in objects), sum(report["protocols"]["rxd"]["types"].values()))
        self.assertEqual({o["id"] for o in objects if o["kind"] == "finding"}, {f["id"] for f in report["findings"]})

    def test_colour_only_on_a_terminal(self):
        self.assertIn("\033[", on_terminal("-r", DEAD))
        self.assertNotIn("\033", "".join(lines("-r", DEAD)))

    def test_packet_text_stays_text(self):
        sample = next(path for path in sorted(SAMPLES.glob("oob/*.pcap")) if summary("-r", path)["protocols"]["oob"]["hosts"])
        host = summary("-r", sample)["protocols"]["oob"]["hosts"][0].encode()
        hostile = b"\033[2J\xff\"\\\n".ljust(len(host), b"\a")[: len(host)]
        link, records = pcaps.read(sample)
        with tempfile.TemporaryDirectory() as folder:
            bent = pcaps.write(Path(folder, "bent.pcap"), (replace(r, data=r.data.replace(host, hostile)) for r in records), link)
            for flags in (["-v"], ["--summary", "-v"]):
                shown = "\n".join(lines(*flags, "-r", bent))
                self.assertIn("\\x1b[2J", shown)
                self.assertNotIn("\033", shown)
            self.assertTrue([json.loads(line) for line in lines("--json", "-r", bent)])
            self.assertTrue(summary("-r", bent)["protocols"]["oob"]["hosts"])


class Summary(unittest.TestCase):
    def test_opens_with_the_verdict(self):
        self.assertEqual(lines("--summary", "-r", DEAD)[0],
                         "10.77.0.1:46000 has waited 80.1 s for 10.77.0.2:26000 to acknowledge seq 3 "
                         "(packet 17, resent 31 times; its port is closed)")

    def test_fits_one_screen_however_many_flows(self):
        for folder in ("rxd", "mesh", "oob", "mxlnd"):
            self.assertLessEqual(on_terminal("--summary", "-r", SAMPLES / folder).split("README.md")[-1].count("\n"), 26, folder)


class Ending(unittest.TestCase):
    def test_exit_status(self):
        run(FABDUMP, "--fail-on", "warning", "-r", CLEAN, status=0)
        run(FABDUMP, "--fail-on", "error", "-r", DEAD, status=3)
        run(FABDUMP, "--no-such-flag", status=2)

    def test_a_full_disk_and_a_closed_pipe_end_in_a_message(self):
        with open("/dev/full", "w") as full:
            self.assertIn("No space left", run(FABDUMP, "-r", CLEAN, stdout=full, status=1).stderr)
        reading, writing = os.pipe()
        os.close(reading)
        self.assertIn("Broken pipe", run(FABDUMP, "-r", CLEAN, stdout=writing, status=1).stderr)
        os.close(writing)

    def test_help_for_findings_and_settings(self):
        self.assertIn("What to do", lines("--explain", "rxd.loss"))
        self.assertIn("rxd.stall_ms=100", lines("--set", "help"))
        run(FABDUMP, "--explain", "rxd.gremlins", status=2)


if __name__ == "__main__":
    main()
