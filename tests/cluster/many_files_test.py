"""Many inputs: as another user, with few descriptors, and with more flows than the tracker holds."""

import gzip
import os
import re
import resource
import tempfile
import unittest
from pathlib import Path

from clusters import Cluster, address, clock_ahead, routes
from programs import FABDUMP, SANITIZED, main, run, summary

PORT = 20_000


def ring(hosts):
    """Every file lasts from the first packet to the last, so all are being read at once."""
    cluster = Cluster()
    pairs = [routes((host, PORT), (host % hosts + 1, PORT)) for host in range(1, hosts + 1)]
    for pair in pairs:
        cluster.connect(*pair)
    for seq in range(3):
        for pair in pairs:
            cluster.message(*pair, seq, first_copy_lost=seq == 1 and pair is pairs[1])
    return cluster


def losses(report):
    return [(row["src"], row["dst"], row["packets"]) for row in report["align"]["lost"]]


def lost_once(out, _):
    return (*(f"{address(host & 0xFFFF)}:{port}" for host, port in (out.src, out.dst)), 1)


def compress(path):
    path.write_bytes(gzip.compress(path.read_bytes()))


def within(soft, hard):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
        if not SANITIZED:  # ASan reserves terabytes
            resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))

    return limit


class ManyFiles(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_ring_aligned(self, report, hosts):
        self.assertEqual(report["capture"]["packets"], 16 * hosts + 1)
        self.assertEqual([round(file["clock_offset"], 4) for file in report["align"]["files"]],
                         [round(clock_ahead(host) / 1e9, 4) for host in range(1, hosts + 1)])
        self.assertEqual(losses(report), [lost_once(*routes((2, PORT), (3, PORT)))])

    @unittest.skipUnless(os.geteuid() == 0, "-Z needs root")
    def test_the_user_of_z_need_not_be_able_to_open_the_inputs(self):
        first, second, third = sorted(ring(3).write(self.folder).iterdir())
        run("editcap", "-F", "pcapng", second, self.folder / "converted")
        (self.folder / "converted").rename(second)
        compress(third)
        self.assertEqual(self.folder.stat().st_mode & 0o077, 0)
        self.assertEqual(summary("-Z", "nobody", "-r", first, "-r", second, "-r", third)["capture"]["packets"], 49)
        self.assert_ring_aligned(summary("-Z", "nobody", "--align", "-r", self.folder), 3)

    def test_two_thousand_files_align_with_1024_descriptors_and_256_mib(self):
        ring(2000).write(self.folder)
        for hard in {1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]}:
            with self.subTest(hard=hard):
                self.assert_ring_aligned(summary("--align", "-r", self.folder, preexec_fn=within(1024, hard)), 2000)

    def test_compressed_files_pass_the_soft_limit_too(self):
        for path in ring(100).write(self.folder).iterdir():
            compress(path)
        self.assert_ring_aligned(summary("--align", "-r", self.folder, preexec_fn=within(64, 1024)), 100)

    def test_a_loss_is_located_on_a_flow_that_the_tracker_gave_up(self):
        cluster = Cluster()
        pairs = [routes((1, 1024 + number % 300), (2, 1024 + number // 300)) for number in range(66_000)]
        for pair in pairs:
            cluster.connect(*pair)
            if pair in (pairs[50], pairs[-2]):
                cluster.message(*pair, 0, first_copy_lost=True)
        untracked = routes((1, 1024), (2, 9))
        cluster.lose(untracked[0], 0)  # one packet is too little to recognise it
        cluster.message(*pairs[-1], 0)
        report = run(FABDUMP, "--summary", "--align", "-r", cluster.write(self.folder)).stdout
        self.assertIn("capture.limit_reached", report)
        rows = [(src, dst, int(count)) for src, dst, count in re.findall(r"(\S+) +(\S+) +(\d+)  on the way", report)]
        self.assertCountEqual(rows, [lost_once(*pair) for pair in (pairs[50], pairs[-2], untracked)])
        self.assertIn("3 packets left 10.77.0.1 and never reached 10.77.0.2", report)

    def test_losses_follow_the_choice_of_peers(self):
        ring(4).write(self.folder)
        self.assertEqual(len(losses(summary("--align", "-r", self.folder, "--peer", address(3)))), 1)
        self.assertEqual(losses(summary("--align", "-r", self.folder, "--peer", address(4))), [])


if __name__ == "__main__":
    main()
