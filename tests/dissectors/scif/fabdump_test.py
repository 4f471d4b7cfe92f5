"""fabdump --ring on dumps that Open MPI's own ring code wrote."""

import json
import tempfile
import unittest
from pathlib import Path

import programs
from programs import FABDUMP, SAMPLES, alarms, run, summary

RINGS = SAMPLES / "scif"


def read(*names):
    return summary("--ring", *(RINGS / f"{name}.ring" for name in names))


class RecordedRings(unittest.TestCase):
    def test_state_and_room(self):
        for name, state, start, end, free, sequenced, offsets in [
            ("drained", "empty", 8000, 8000, 192, False, []),
            ("in-flight", "in use", 256, 2816, 5376, False, [256, 384, 512, 576, 1664, 2752]),
            ("wrapped", "in use", 6208, 2112, 4096, False, [6208, 64, 1088]),
            ("seq-gap", "in use", 192, 832, 7360, True, [192, 320, 448, 576, 704]),
            ("full", "full", 384, 384, 0, False, [*range(384, 8192, 64), *range(64, 384, 64)]),
        ]:
            with self.subTest(name):
                ring = read(name)["protocols"]["scif"]
                self.assertEqual([ring[key] for key in ("state", "start", "end", "contiguous_free", "sequenced")],
                                 [state, start, end, free, sequenced])
                self.assertEqual([fragment["offset"] for fragment in ring["pending"]], offsets)

    def test_findings(self):
        for name in ("drained", "in-flight", "wrapped", "wrapped-exact", "seq-wrapped", "full", "stuck-2"):
            self.assertEqual(alarms(read(name)), set(), name)
        self.assertEqual(alarms(read("seq-gap")), {"scif.sequence_gap"})
        self.assertIn("offset 448", read("seq-gap")["verdict"])
        self.assertEqual(alarms(read("stuck-1", "stuck-2")), {"scif.stuck_consumer"})
        self.assertEqual(alarms(read("stuck-2", "stuck-1")), set())

    def test_lines_and_fields_show_the_ob1_headers(self):
        self.assertIn("RNDV from rank 1 tag 42 comm 0 seq 7, 992 bytes of 6000, pending at 576",
                      run(FABDUMP, "--ring", RINGS / "in-flight.ring").stdout)
        lines = run(FABDUMP, "--json", "--ring", RINGS / "in-flight.ring").stdout.splitlines()
        fields = json.loads(lines[2])["fields"]
        self.assertEqual((fields["mpi_tag"], fields["communicator"], fields["offset"]), (-16, 3, 512))

    def test_a_file_that_is_no_ring_says_why(self):
        with tempfile.TemporaryDirectory() as folder:
            for content, why in [(b"", "it has 0 bytes"), (bytes(8192), "begins with zeros"),
                                 (b"text" * 2048, "not offsets"), (bytes(17 << 20), "larger than 16 MiB")]:
                path = Path(folder) / "dump"
                path.write_bytes(content)
                done = run(FABDUMP, "--summary", "--ring", path, status=1)
                self.assertIn(why, done.stderr)
                self.assertEqual(done.stdout, "")

    def test_a_bad_file_loses_no_other(self):
        done = run(FABDUMP, "--summary", "--ring", RINGS / "stuck-1.ring", RINGS / "absent", RINGS / "stuck-2.ring", status=1)
        self.assertIn("No such file", done.stderr)
        self.assertIn("between dumps 1 and 3", done.stdout)

    def test_usage(self):
        for arguments in (["-r", "x"], ["-i", "lo"], ["-w", "x"]):
            run(FABDUMP, *arguments, "--ring", RINGS / "full.ring", status=2)
        run(FABDUMP, "--fail-on", "error", "--ring", RINGS / "seq-gap.ring", status=3)


if __name__ == "__main__":
    programs.main()
