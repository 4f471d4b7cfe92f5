"""Real Open MPI jobs that hang, run or compute. Rank N is on node N + 1, and the victim is chosen at random."""

import json
import os
import random
import signal
import tempfile
import time
import unittest
from pathlib import Path

from programs import SANITIZED, main, run
from sites import site, state_of

SEED = int(os.environ.get("FABSCOPE_SEED", random.randrange(1 << 30)))
BUILT = tempfile.TemporaryDirectory()
JOB = Path(BUILT.name) / "job"


def setUpModule():
    print(f"FABSCOPE_SEED={SEED}", flush=True)
    run("mpicc", "-O1", "-g", "-o", JOB, Path(__file__).with_name("job.c"))


def tearDownModule():
    BUILT.cleanup()


def blamed(result):
    return [(culprit["cause"], culprit["address"], culprit["rank"]) for culprit in result["culprits"]]


class Case(unittest.TestCase):
    def setUp(self):
        self.victim = random.Random(f"{SEED} {self.id()}").randrange(4)
        self.address = f"10.77.0.{self.victim + 1}"
        self.others = [rank for rank in range(4) if rank != self.victim]

    def expect(self, result, culprits, verdict):
        print(" ", result["verdict"], flush=True)
        self.assertEqual(blamed(result), culprits, json.dumps(result, indent=1))
        self.assertRegex(result["verdict"], verdict)


class Scenarios:
    def test_a_job_that_runs_computes_pauses_and_then_finishes(self):
        with site(as_user=self.transport == "tcp") as hosts, hosts.job(JOB, self.transport) as job:
            self.expect(hosts.why("--fail-on", "warning"), [], "^the job runs")

            job.order("compute")
            self.expect(hosts.why("--fail-on", "warning"), [], "^the job computes")

            job.order("leave", self.victim)
            pid = job.pid(self.victim)
            result = hosts.why("--fail-on", "error")
            self.expect(result, [("outside_library", self.address, self.victim)],
                        r"sleeps outside .* in usleep from \w+ \(job\.c:\d+\).*; 3 ranks wait for it in MPI_Allreduce")
            self.assertEqual((result["culprits"][0]["pid"], result["culprits"][0]["severity"]), (pid, "warning"))
            self.assertEqual([(group["call"], group["ranks"]) for group in result["groups"]],
                             [(None, [self.victim]), ("MPI_Allreduce", self.others)])

            job.order("run")
            os.kill(pid, signal.SIGSTOP)
            stopped = time.time()
            result = hosts.why("--fail-on", "error", status=3)
            self.expect(result, [("stopped", self.address, self.victim)],
                        rf"^rank {self.victim} \(pid {pid} on node{self.victim + 1}\) has been stopped for \d+ s; 3 ranks wait for it in MPI_")
            self.assertAlmostEqual(result["culprits"][0]["since"], stopped, delta=2)
            self.assertEqual(state_of(pid), "T")
            self.assertEqual(result["missing"], [])

            os.kill(pid, signal.SIGCONT)
            job.finish()

    @unittest.skipIf(SANITIZED, "slow")
    def test_a_wrong_collective(self):
        with site() as hosts, hosts.job(JOB, self.transport) as job:
            job.order("collective", self.victim)
            self.expect(hosts.why(), [("deadlock", self.address, self.victim)],
                        r"waits in MPI_Barrier from main \(job\.c:\d+\); 3 ranks wait in MPI_Allreduce")

    @unittest.skipIf(SANITIZED, "slow")
    def test_two_receives(self):
        with site() as hosts, hosts.job(JOB, self.transport) as job:
            job.order("receive", self.victim)
            pair = sorted([self.victim, (self.victim + 1) % 4])
            self.expect(hosts.why(), [("deadlock", f"10.77.0.{rank + 1}", rank) for rank in pair], "MPI_Recv")

    @unittest.skipIf(SANITIZED, "slow")
    def test_a_one_way_drop_and_a_dead_host(self):
        with site() as hosts, hosts.job(JOB, self.transport):
            node = hosts.nodes[self.victim]
            node.filter("meta nfproto ipv4 drop", random.Random(SEED).choice(["input", "output"]))
            time.sleep(1)
            self.expect(hosts.why(), [("path", self.address, None)], f"^packets do not get through between node{self.victim + 1} and")

            run(*hosts.switch.shell, "ip", "link", "set", hosts.port(node), "down")
            hosts.reach([other for other in hosts.nodes if other is not node])
            result = hosts.why()
            self.expect(result, [("no_answer", self.address, None)], "gave no report and does not answer")
            self.assertEqual([entry.get("ranks") or entry["host"] for entry in result["missing"]], [[self.victim], self.address])

    @unittest.skipIf(SANITIZED, "slow")
    def test_a_narrow_mtu(self):
        with site() as hosts:
            for node in hosts.nodes:
                run(*node.shell, "ethtool", "-K", "eth0", "tso", "off", "gso", "off")
            with hosts.job(JOB, self.transport):
                run(*hosts.switch.shell, "ip", "link", "set", hosts.port(hosts.nodes[self.victim]), "mtu", 1300)
                time.sleep(1)
                self.expect(hosts.why(), [("mtu", self.address, None)], "^full-size packets do not get through")

    @unittest.skipIf(SANITIZED, "slow")
    def test_a_lossy_link(self):
        with site() as hosts, hosts.job(JOB, self.transport) as job:
            node = hosts.nodes[self.victim]
            node.filter("meta l4proto { tcp, udp } meta length > 200 numgen inc mod 13 == 0 drop")
            time.sleep(2)
            self.expect(hosts.why(), [("loss", self.address, None)], f"packets are lost between node{self.victim + 1} and")
            job.finish()


class OverTcp(Scenarios, Case):
    transport = "tcp"


class OverRxd(Scenarios, Case):
    transport = "rxd"


@unittest.skipIf(SANITIZED, "slow")
class OverSharedMemory(Case):
    def test_stacks_alone_tell_running_from_deadlocked(self):
        with site(nodes=1) as hosts, hosts.job(JOB, "shm", slots=4) as job:
            self.expect(hosts.why(), [], "^the job runs")
            job.order("collective", self.victim)
            self.expect(hosts.why(), [("deadlock", "10.77.0.1", self.victim)], "MPI_Barrier")


if __name__ == "__main__":
    main(needs_namespaces=True)
