"""What fabdump prints, and how it ends."""

import fcntl
import json
import os
import pty
import re
import struct
import tempfile
import termios
import unittest
from dataclasses import replace
from decimal import Decimal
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
        findings = lines("--findings", "-r", DEAD)
        self.assertIn("** error rxd.dead_peer", "".join(findings))
        self.assertEqual(findings, [line for line in lines("-r", DEAD) if " ** " in line])

    def test_a_type_inside_another_protocols_messages(self):
        sample = SAMPLES / "mxlnd/v3-eager-noop-bye.pcap"
        puts = [line for line in lines("-r", sample) if " LNet PUT " in line]
        self.assertGreater(len(puts), 1)
        self.assertEqual(lines("--type", "PUT", "-r", sample), puts)

    def test_decode_as_skips_recognition(self):
        one_ack = ["-r", CLEAN, "-c", 1, "udp[9] == 11"]
        self.assertEqual(lines(*one_ack), [])
        self.assertIn("ACK 1", lines("--decode-as", "udp:25213=rxd", *one_ack)[0])

    def test_json_lines_agree_with_the_summary(self):
        objects = [json.loads(line) for line in lines("--json", "-r", DEAD)]
        report = summary("-r", DEAD)
        self.assertEqual(sum(o["kind"] == "message" for o in objects), sum(report["protocols"]["rxd"]["types"].values()))
        self.assertEqual({o["id"] for o in objects if o["kind"] == "finding"}, {f["id"] for f in report["findings"]})

    def test_json_keeps_nanoseconds(self):
        records = [replace(r, nanoseconds=r.nanoseconds + 7) for r in pcaps.read(CLEAN)[1]]
        with tempfile.TemporaryDirectory() as folder:
            fine = pcaps.write(Path(folder, "fine.pcap"), records)
            objects, (report,) = ([json.loads(line, parse_float=Decimal) for line in lines("--json", "--nano", *flags, "-r", fine)]
                                  for flags in ([], ["--summary"]))
        self.assertEqual([o["time"] * 10**9 for o in objects], [r.nanoseconds for r in records])
        self.assertEqual(report["capture"]["last_time"] * 10**9, records[-1].nanoseconds)

    def test_json_repeats_no_key(self):
        def unique(pairs):
            self.assertEqual(len(dict(pairs)), len(pairs), pairs)

        for folder in ("rxd", "mesh", "oob", "mxlnd"):
            shown = lines("--json", "-r", SAMPLES / folder) + lines("--json", "--summary", "-r", SAMPLES / folder)
            self.assertGreater(len(shown), 100)
            for line in shown:
                json.loads(line, object_pairs_hook=unique)

    def test_json_is_ascii_whatever_a_text_holds(self):
        name = b"\x7f\x1b\"\\ \xc3\xa9\xf0\x9f\x90\x9b \xe2\x82x \xed\xa0\x80 \xff \xf0\x9f\x90"
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, os.fsdecode(name)).symlink_to(CLEAN)
            line = run(FABDUMP, "--json", "-r", os.fsdecode(name), cwd=folder).stdout.splitlines()[0]
        self.assertRegex(line, "^[ -~]+$")
        self.assertEqual(json.loads(line)["file"], name.decode(errors="replace"))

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
            screen = on_terminal("--summary", "-r", SAMPLES / folder).split("README.md")[-1]
            self.assertRegex(screen, r"(?s)Findings.*packets in .*-v shows all", folder)
            self.assertLessEqual(screen.count("\n"), 26, folder)

    def test_wide_characters_keep_columns_straight(self):
        with tempfile.TemporaryDirectory() as folder:
            for name in ("\u7bc0\u9edee\u0301", "node2"):  # five columns each
                Path(folder, name).symlink_to(CLEAN)
            shown = run(FABDUMP, "--summary", "-v", "--align", "-r", ".", cwd=folder).stdout
        self.assertRegex(shown, r"\n  ./node2  +\+0\.0")
        gaps = re.findall(r"^  \./\S+( +)\S", shown, re.M)
        self.assertEqual((len(gaps), len(set(gaps))), (2, 1), shown)


class Ending(unittest.TestCase):
    def test_exit_status(self):
        run(FABDUMP, "--fail-on", "warning", "-r", CLEAN, status=0)
        run(FABDUMP, "--fail-on", "error", "-r", DEAD, status=3)
        run(FABDUMP, "--no-such-flag", status=2)

    def test_fail_on_says_when_its_cause_is_hidden(self):
        for choice in (["--proto", "oob"], ["--peer", "10.77.0.9", "--summary"]):
            self.assertRegex(run(FABDUMP, "--fail-on", "error", *choice, "-r", DEAD, status=3).stderr,
                             r"--fail-on counts 1 finding .* hides, such as rxd.dead_peer")
        self.assertNotIn("hides", run(FABDUMP, "--fail-on", "error", "--proto", "rxd", "-r", DEAD, status=3).stderr)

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
