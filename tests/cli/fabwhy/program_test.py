"""fabwhy on stand-ins for ranks: that it harms and leaks nothing, its launchers, and the reports that it merges."""

import json
import os
import signal
import stat
import subprocess
import sys
import tempfile
import time
import unittest
from contextlib import ExitStack, contextmanager
from pathlib import Path

from programs import BUILD, FABDUMP, SAMPLES, alarms, background, interrupt, main, run, wait_until
from sites import FABWHY, NOBODY, script, site, state_of

SECRET = "hunter2-secret"
# Rank 1 sends to rank 0, which reads only once its standard input ends.
TALKER = f"""
import os, socket, sys
if os.environ["RANK"] == "0":
    listener = socket.create_server(("", 5000)); print(flush=True); link = listener.accept()[0]
    sys.stdin.read(); print(link.recv(100).decode())
else:
    link = socket.create_connection(("10.77.0.1", 5000)); link.sendall(b"{SECRET}"); print(flush=True); sys.stdin.read()
"""


@contextmanager
def rank(host, number, size, *command):
    variables = [f"RANK={number}", f"WORLD_SIZE={size}", "MASTER_ADDR=a", "MASTER_PORT=1", f"TOKEN={SECRET}"]
    with background(*host.shell, "env", *variables, *command, stdin=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


@contextmanager
def talkers(hosts):
    command = [sys.executable, "-S", "-c", TALKER]
    with rank(hosts.nodes[0], 0, 2, *command) as first, rank(hosts.nodes[1], 1, 2, *command) as second:
        yield first, second


def stop(process):
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: state_of(process.pid) == "T", "it has stopped")


def blamed(result):
    return [(culprit["cause"], culprit["address"]) for culprit in result["culprits"]]


def merge(*arguments, status=0, **options):
    return json.loads(run(FABWHY, "--json", "--merge", *arguments, status=status, **options).stdout)


class Harmless(unittest.TestCase):
    def test_no_wait_is_broken_and_no_signal_lost_even_when_it_is_killed(self):
        with site(1) as hosts, ExitStack() as stack:
            node, program = hosts.nodes[0], hosts.folder / "sleeper"
            run("cc", "-g", "-o", program, Path(__file__).with_name("sleeper.c"))
            kinds = ["epoll", "uninterruptible", "spin", "spin"]
            ranks = [stack.enter_context(rank(node, number, 4, "nice", program, kind)) for number, kind in enumerate(kinds)]
            stop(ranks[3])
            wait_until(lambda: state_of(ranks[1].pid) == "D", "it is in uninterruptible sleep")

            result = json.loads(run(*node.shell, FABWHY, "--json").stdout)
            self.assertEqual([(group["state"], group["ranks"]) for group in result["groups"]],
                             [("stopped", [3]), ("outside_library", [0, 1, 2])])
            for turn in range(10):
                with background(*node.shell, FABWHY):
                    for _ in range(200):
                        ranks[2].send_signal(signal.SIGRTMIN)
                        time.sleep(0.0002 * turn)

            self.assertEqual(ranks[2].wait(timeout=30), 0)
            wait_until(lambda: state_of(ranks[3].pid) == "T", "the stopped rank is still stopped", timeout=1)
            for sleeper in ranks[:2]:
                self.assertIsNone(sleeper.poll())
                sleeper.communicate("x", timeout=30)
                self.assertEqual(sleeper.returncode, 0)

    def test_a_report_is_private_holds_no_secret_and_consumes_no_byte(self):
        with site(2) as hosts, talkers(hosts) as (reader, _):
            run(*hosts.nodes[0].shell, FABWHY, "--report", hosts.folder / "{host}.json")
            report = hosts.folder / f"{os.uname().nodename}.json"
            self.assertEqual(stat.S_IMODE(report.stat().st_mode), 0o600)
            self.assertNotIn(SECRET, report.read_text())
            (job,) = json.loads(report.read_text())["inspection"]["jobs"]
            self.assertEqual([(each["rank"], each["unread"]) for each in job["ranks"]], [(0, len(SECRET))])
            self.assertEqual(reader.communicate("", timeout=30)[0].strip(), SECRET)

    def test_a_capture_takes_neither_echoes_nor_pings_for_a_fault(self):
        with site(3) as hosts, talkers(hosts), hosts.switch.fabdump("--summary", "--json", interface="br0") as fabdump, ExitStack() as pings:
            hosts.nodes[1].filter("meta l4proto udp drop")
            if (fabprobe := BUILD / "bin" / "fabprobe").exists():
                for target in ("10.77.0.1:6000", "10.77.0.2:6000"):  # refused, and silent
                    pings.enter_context(background(*hosts.head.shell, fabprobe, "ping", "rxd", target, "-c", 5))
            self.assertEqual(hosts.why()["culprits"], [])
            seen = json.loads(interrupt(fabdump))
        self.assertGreater(seen["capture"]["packets"], 14)
        self.assertEqual(alarms(seen), set(), seen["verdict"])

    def test_echoes_are_few_and_go_to_no_port_of_the_job(self):
        with site(2) as hosts, talkers(hosts):
            hosts.nodes[0].filter("udp dport 4 counter drop; meta l4proto udp counter")

            def counts():
                words = run(*hosts.nodes[0].shell, "nft", "list", "ruleset").stdout.split()
                return [int(words[at + 1]) for at, word in enumerate(words) if word == "packets"]

            run(*hosts.nodes[1].shell, FABWHY, "--no-echo")
            self.assertEqual(counts(), [0, 0])
            run(*hosts.nodes[1].shell, FABWHY)
            self.assertEqual(counts(), [14, 0])

    def test_another_user_is_told_what_is_hidden(self):
        with site(2, as_user=True) as hosts, talkers(hosts):
            result = json.loads(run(*hosts.nodes[0].shell, *NOBODY, hosts.fabwhy, "--json").stdout)
        self.assertRegex(result["verdict"], "^no rank of any job was found .*, but other users' processes")
        self.assertIn("processes", [gap["reason"] for gap in result["unseen"]])


class Launchers(unittest.TestCase):
    def test_pdsh_with_a_host_that_hangs(self):
        with site(2) as hosts, talkers(hosts) as (reader, _):
            stop(reader)
            script(hosts.folder / "pdsh", f"""#!/bin/sh
[ "$3 $4" = "-w n[1-3]" ] || exit 1
shift 4
for n in 1 2; do {hosts.agent} 10.77.0.$n "$@" | sed "s/^/n$n: /" & done
sleep 600""")
            result = json.loads(run(*hosts.head.shell, "env", f"PATH={hosts.folder}:{os.environ['PATH']}",
                                    FABWHY, "--hosts", "n[1-3]", "--timeout", 12, "--json").stdout)
        self.assertEqual(blamed(result), [("stopped", "10.77.0.1")])
        self.assertEqual(result["missing"], [{"host": "n3", "reason": "did not answer in time"}])

    def test_srun_runs_on_every_node_and_fabwhy_leaves_itself_out(self):
        with site(2) as hosts:
            step = "SLURM_JOB_ID=42 SLURM_NTASKS=2 SLURM_STEP_ID"
            script(hosts.folder / "squeue", "#!/bin/sh\necho '42 node[1-2]'")
            script(hosts.folder / "srun", f"""#!/bin/sh
case "$*" in *--overlap*--jobid=42*--nodes=2*) ;; *) exit 1 ;; esac
while [ "${{1#-}}" != "$1" ]; do shift; done
for n in 1 2; do {hosts.agent} 10.77.0.$n env {step}=1 SLURM_PROCID=$((n - 1)) timeout 60 "$@" & done
wait""")
            with background(*hosts.nodes[0].shell, "env", *f"{step}=0 SLURM_PROCID=0".split(), "sh", "-c", "echo; exec sleep 100") as task, \
                    rank(hosts.nodes[1], 0, 1, "SLURM_JOB_ID=43", "sh", "-c", "echo; exec sleep 100"):
                task.stdout.readline()
                result = json.loads(run(*hosts.head.shell, "env", f"PATH={hosts.folder}:{os.environ['PATH']}", FABWHY, "--job", 42, "--json").stdout)
        self.assertEqual((result["reports"], [job["job"] for job in result["jobs"]]), (2, ["42.0"]))
        self.assertEqual(result["missing"], [{"ranks": [1], "count": 1, "job": "42.0"}])

    def test_a_launcher_that_fails_and_wrong_usage(self):
        self.assertIn("no report came", run(FABWHY, "--launcher", "false", status=1).stderr)
        for arguments in (["--job", "1;id"], ["--hosts", "n[1"], ["--job", 1, "--merge", "x"], ["--peers", "name"]):
            run(FABWHY, *arguments, status=2)


class Reports(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def report_of(self, sample):
        path = self.folder / f"{sample}.json"
        run(FABDUMP, "-r", SAMPLES / f"rxd/{sample}.pcap", "--report", path)
        return path

    def test_fabdumps_reports_keep_its_cause(self):
        self.assertEqual(blamed(merge(self.report_of("peer-dead-2.6"), "--fail-on", "error", status=3)), [("rxd.dead_peer", "10.77.0.2")])
        self.assertEqual({cause for cause, _ in blamed(merge(self.report_of("loss-msg-1.8")))}, {"loss"})
        self.assertEqual({cause for cause, _ in blamed(merge(self.report_of("mtu-blackhole-2.6")))}, {"mtu"})
        piped = run(FABDUMP, "-r", SAMPLES / "rxd/clean-2.6.pcap", "--report", "-").stdout
        self.assertRegex(merge("-", "--fail-on", "warning", input="node1: " + piped)["verdict"], "^no fault in")

    def test_bad_reports_are_named_and_the_rest_merged(self):
        text = self.report_of("peer-dead-2.6").read_text()
        bad = {"cut": text[:200], "later": text.replace('"version":1', '"version":2'), "empty": "", "other": "[1]"}
        for name, content in bad.items():
            (self.folder / name).write_text(content)
        (self.folder / "indented").write_text(json.dumps(json.loads(text), indent=2).replace("\n", "\r\n"))
        result = merge(self.folder, status=1)
        self.assertEqual((result["reports"], len(result["culprits"])), (1, 1))
        self.assertEqual({Path(gap["detail"].split()[0]).name for gap in result["unseen"] if gap["reason"] == "unreadable"}, set(bad))

    def test_a_report_never_replaces_an_input(self):
        capture = self.folder / "job.pcap"
        capture.write_bytes(original := (SAMPLES / "rxd/clean-2.6.pcap").read_bytes())
        self.assertIn("would overwrite", run(FABDUMP, "-r", capture, "--report", capture, status=1).stderr)
        self.assertEqual(capture.read_bytes(), original)


if __name__ == "__main__":
    main(needs_namespaces=True)
