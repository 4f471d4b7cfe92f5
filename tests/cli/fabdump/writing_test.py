"""Writing harms no input and loses no packet, and other users cannot read the result."""

import os
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
import unittest
from pathlib import Path

import pcaps
from programs import FABDUMP, SAMPLES, background, main, run, summary, wait_until

LOSS = SAMPLES / "rxd/loss-msg-1.8.pcap"
DEAD = SAMPLES / "rxd/peer-dead-2.6.pcap"
HOST = socket.gethostname()
RECORD = ["--record-on", "warning", "--record"]


def packets_in(path):
    return summary("-r", path)["capture"]["packets"]


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def fabdump(self, *arguments, **options):
        return run(FABDUMP, *arguments, cwd=self.folder, umask=0o022, **options)

    def copy(self, name, source=LOSS):
        return Path(shutil.copyfile(source, self.folder / name))


class Inputs(InFolder):
    def assert_refused(self, protected, *arguments, **options):
        before = protected.read_bytes(), mode_of(protected)
        self.assertRegex(self.fabdump(*arguments, status=1, **options).stderr, "would overwrite .*the input")
        self.assertEqual((protected.read_bytes(), mode_of(protected)), before)

    def test_under_any_name(self):
        job = self.copy("job.pcap")
        (self.folder / "soft").symlink_to(job)
        (self.folder / HOST).hardlink_to(job)
        for name in (job, "soft", "{host}"):
            self.assert_refused(job, "-r", job, "-w", name)
        self.assert_refused(job, "-r", self.folder, "-w", job)

    def test_standard_input(self):
        job = self.copy("job.pcap")
        with job.open() as file:
            self.assert_refused(job, "-r", "-", "-w", job, stdin=file)

    def test_standard_output(self):
        job = self.copy("job.pcap")
        for arguments in (["-r", job, "-w", "-", "-c", 5], ["-r", job, "--summary"], ["--ring", job]):
            with self.subTest(arguments), job.open("a") as file:
                self.assert_refused(job, *arguments, stdout=file)

    def test_names_of_a_ring_are_checked_before_any_is_written(self):
        for name in ("job.pcap0", "job.pcap4"):
            job = self.copy(name)
            self.assert_refused(job, "-r", job, "-w", "job.pcap", "-C", "0.004", "-W", 5)
            self.assertEqual(os.listdir(self.folder), [name])
            job.unlink()
        self.fabdump("-r", self.copy("job.pcap5"), "-w", "job.pcap", "-C", "0.004", "-W", 5)

    def test_the_name_of_a_later_interval(self):
        self.fabdump("-r", DEAD, "-G", 20, "-w", "%s")
        job = self.copy(max(os.listdir(self.folder)), DEAD)
        self.assert_refused(job, "-r", job, "-G", 20, "-w", "%s")

    def test_a_recording_replayed_into_its_own_folder(self):
        self.fabdump("-r", LOSS, *RECORD, ".")
        (recording,) = self.folder.iterdir()
        self.assert_refused(recording, "-r", recording, *RECORD, ".")
        older = recording.rename(self.folder / f"fabscope_{HOST}_20200101T000000.000Z_rxd.loss.pcap")
        self.assert_refused(older, "-r", older, *RECORD, ".", "--record-keep", 1)
        self.fabdump("-r", older.rename(self.folder / "job.pcap"), *RECORD, ".")

    def test_the_recorder_deletes_only_what_it_named(self):
        time = "20200101T000000.000Z"
        kept = [self.copy(f"fabscope_{HOST}_{rest}") for rest in (
            "excerpt.pcap", f"ib_{time}_rxd.loss.pcap", f"{time}_rxd.loss_excerpt.pcap", f"{time}_rxd.loss.pcap.pcap")]
        own = self.copy(f"fabscope_{HOST}_{time}_rxd.loss.pcap")
        self.fabdump("-r", LOSS, *RECORD, ".", "--record-keep", 1)
        self.assertEqual([path.exists() for path in (*kept, own)], [True] * len(kept) + [False])


class Modes(InFolder):
    def test_new_and_overwritten_files_and_new_folders_are_private(self):
        for name in ("old.pcap", "old.pcapng"):
            self.copy(name, DEAD).chmod(0o666)
            self.fabdump("-r", LOSS, "-c", 3, "-w", name)
            self.assertEqual(packets_in(self.folder / name), 3)
        self.fabdump("-r", LOSS, "-C", "0.01", "-w", "new.pcapng", *RECORD, "a/b")
        self.assertEqual({(path.is_dir(), mode_of(path)) for path in self.folder.rglob("*")}, {(True, 0o700), (False, 0o600)})
        self.assertEqual(len(list(self.folder.glob("a/b/*"))), 1)

    def test_a_fifo_keeps_its_mode(self):
        fifo = self.folder / "fifo"
        os.mkfifo(fifo)
        fifo.chmod(0o666)
        with background("wc", "-c", fifo) as reader:
            self.fabdump("-r", LOSS, "-w", fifo)
            self.assertEqual(int(reader.stdout.read().split()[0]), LOSS.stat().st_size)
        self.assertEqual(mode_of(fifo), 0o666)


class Intervals(InFolder):
    def test_a_name_that_repeats_is_refused(self):
        for seconds, name in ((20, "job.pcap"), (60, "%H.pcap"), (60, "%S"), (3599, "%F_%H"), (86400, "%H%M"), (86400, "%U")):
            self.assertIn("overwrite", self.fabdump("-r", DEAD, "-G", seconds, "-w", name, status=2).stderr)
        self.assertEqual(os.listdir(self.folder), [])

    def test_rings_by_the_clock_and_a_single_interval_are_allowed(self):
        for rule in ([3600, "-w", "%H"], [60, "-w", "%M"], [86400, "-w", "%a"], [1, "-w", "%s"], [20, "-W", 1, "-w", "one"]):
            self.fabdump("-r", DEAD, "-G", *rule)

    def test_numbers_go_on_while_the_name_stays(self):
        self.fabdump("-r", DEAD, "-G", 20, "-C", 100, "-w", "job")
        self.assertGreaterEqual(len(os.listdir(self.folder)), 4)
        self.assertEqual(packets_in(self.folder), packets_in(DEAD))

    def test_an_hour_of_silence_does_not_empty_the_open_file(self):
        records = [pcaps.Record((1_700_000_000 + 3600 * hour) * 10**9, bytes(60), 60) for hour in range(2)]
        self.fabdump("-r", pcaps.write(self.folder / "job", records), "-G", 60, "-w", "at%M")
        self.assertEqual([pcaps.read(path)[1] for path in self.folder.glob("at*")], [records])


class Flushing(InFolder):
    def test_a_pipe_that_goes_quiet(self):
        def counts():
            return [run("capinfos", "-Trc", path, status=None).stdout.split()[-1:] for path in self.folder.glob(pattern)]

        for pattern, arguments in (("a.pcap", ["-w", "a.pcap"]), ("b.pcapng", ["-w", "b.pcapng"]), ("fabscope_*", [*RECORD, "."])):
            command = [FABDUMP, "-r", "-", *arguments]
            with self.subTest(pattern), background(*command, stdin=subprocess.PIPE, text=False, cwd=self.folder) as fabdump:
                fabdump.stdin.write(LOSS.read_bytes())
                fabdump.stdin.flush()
                wait_until(lambda: counts() == [["182"]], "all packets are on the disk", timeout=10)
                fabdump.send_signal(signal.SIGUSR2)
                fabdump.communicate(timeout=60)
                self.assertEqual(fabdump.returncode, 0)

    def test_an_error_at_close_is_an_error(self):
        for name in ("out.pcap", "out.pcapng"):
            over_quota = ["strace", "-o", "/dev/null", "-P", self.folder / name, "-e", "inject=close:error=EDQUOT"]
            done = run(*over_quota, FABDUMP, "-r", LOSS, "-w", self.folder / name, status=1,
                       env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})  # LeakSanitizer cannot run under ptrace
            self.assertIn("Disk quota exceeded", done.stderr)


if __name__ == "__main__":
    main()
