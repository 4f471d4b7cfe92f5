"""A fabdump left running beside real RXD traffic: metrics, --top, the flight recorder, signals and the unit."""

import json
import re
import shlex
import signal
import string
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from urllib.parse import quote

from programs import FABDUMP, ROOT, alarms, background, interrupt, main, network, run, summary, wait_until
from traffic import paced, read_until

RULES = ROOT / "packaging" / "fabscope.rules.yml"
UNIT = ROOT / "packaging" / "fabdump.service"
TIMEOUTS = ["--set", "rxd.stall_ms=2000", "--set", "rxd.dead_ms=600000", "--set", "rxd.storm_resends=1000000"]
FETCH = "import sys, urllib.request as r; print(r.build_opener(r.ProxyHandler({})).open(sys.argv[1]).read().decode(), end='')"


class Watching(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        _, (self.client, self.server, self.other) = self.enterContext(network(3))

    def fetch(self, url, host=None):
        """Empty if nothing answers."""
        return run(*(host or self.client).shell, sys.executable, "-I", "-c", FETCH, url, status=None).stdout

    def metric(self, name):
        found = re.search(rf"^fabscope_{name}(?:{{.*}})? (\S+)$", self.fetch("http://127.0.0.1:9477/metrics"), re.M)
        return float(found[1]) if found else 0

    def stall(self, server):
        """Once traffic flows, as a fabdump with --metrics 9477 sees it."""
        wait_until(lambda: self.metric("flow_messages_total") > 50, "messages flow")
        server.send_signal(signal.SIGSTOP)


class Metrics(Watching):
    def query(self, expression):
        answer = self.fetch(f"http://127.0.0.1:9090/api/v1/query?query={quote(expression)}")
        return json.loads(answer)["data"]["result"] if answer else []

    def test_prometheus_scrapes_and_a_stall_fires_an_alert(self):
        run("promtool", "check", "rules", RULES)
        configuration = self.folder / "prometheus.yml"
        configuration.write_text(json.dumps({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(RULES)],
            "scrape_configs": [{"job_name": "fabscope", "static_configs": [{"targets": ["127.0.0.1:9477"]}]}],
        }))
        prometheus = ["prometheus", f"--config.file={configuration}", f"--storage.tsdb.path={self.folder}/tsdb",
                      "--web.listen-address=127.0.0.1:9090"]
        with (self.client.fabdump("--metrics", 9477, "--record", self.folder, *TIMEOUTS) as fabdump,
              background(*self.client.shell, *prometheus, stderr=subprocess.DEVNULL),
              paced(self.client, self.server) as server):
            wait_until(lambda: self.query('fabscope_messages_total{protocol="rxd",type="ACK"} > 50'), "it is scraped")
            self.assertEqual(self.query("ALERTS"), [])
            self.stall(server)
            wait_until(lambda: self.query('ALERTS{alertstate="firing"}'), "an alert fires")
            self.assertEqual([(alert["metric"]["alertname"], alert["metric"]["root"]) for alert in self.query("ALERTS")],
                             [("FabricStall", self.server.address)])

            text = self.fetch("http://127.0.0.1:9477/metrics")
            run("promtool", "check", "metrics", input=text)
            self.assertRegex(text, rf'\nfabscope_cause{{id="rxd\.\w+",host="{self.server.address}"}} 1\n')
            for name in set(re.findall(r"fabscope_\w+", RULES.read_text())):
                self.assertIn(f"# TYPE {name} ", text)
            server.send_signal(signal.SIGCONT)
            wait_until(lambda: self.metric("waits") == 0, "the wait ends")
            interrupt(fabdump)

    def test_loopback_by_default_and_a_cap_that_favours_the_waiting_flow(self):
        with (self.client.fabdump("--metrics", 9477, "--metrics-flows", 1, *TIMEOUTS),
              self.client.fabdump("--metrics", "0.0.0.0:9478"),
              paced(self.client, self.other, rate=200),
              paced(self.client, self.server) as server):
            self.assertEqual(self.fetch(f"http://{self.client.address}:9477/metrics", self.other), "")
            self.assertIn("fabscope_packets_total", self.fetch(f"http://{self.client.address}:9478/metrics", self.other))
            taken = run(*self.client.shell, FABDUMP, "-i", "eth0", "--metrics", 9477, status=1)
            self.assertRegex(taken.stderr, r"\Afabdump: cannot serve metrics on 127.0.0.1:9477; .*\n\Z")

            self.stall(server)
            wait_until(lambda: self.metric("flow_waiting") == 1, "the waiting flow has the one place")
            self.assertEqual(self.fetch("http://127.0.0.1:9477/metrics").count("\nfabscope_flow_waiting{"), 1)
            self.assertEqual(self.metric("flows_unlisted"), 3)

    def test_idle_connections_do_not_delay_a_scrape(self):
        crowd = """
import socket, urllib.request as r
idle = [socket.create_connection(("127.0.0.1", 9477), timeout=20) for _ in range(300)]
for connection in idle[::2]:
    connection.send(b"GET /met")
print(r.build_opener(r.ProxyHandler({})).open("http://127.0.0.1:9477/metrics?a=b", timeout=20).read().decode())
"""
        with self.client.fabdump("--metrics", 9477) as fabdump:
            self.assertIn("fabscope_packets_total", run(*self.client.shell, sys.executable, "-I", "-c", crowd).stdout)
            self.assertEqual(self.fetch("http://127.0.0.1:9477/other"), "")
            interrupt(fabdump)

    def test_bad_addresses_are_wrong_usage(self):
        for text in ("", "http", "65536", "localhost:9477", "[::1]:9477", "9477s", "127.0.0.1:9477,9478"):
            self.assertIn("--metrics", run(*self.client.shell, FABDUMP, "-i", "eth0", "--metrics", text, status=2).stderr)


class Top(Watching):
    def tmux(self, *arguments):
        return run("tmux", "-S", self.folder / "tmux", "-f", "/dev/null", *arguments).stdout

    def screen_with(self, pattern):
        screens = []

        def shown():
            screens[:] = [self.tmux("capture-pane", "-p")]
            return re.search(pattern, screens[0], re.M)

        try:
            wait_until(shown, f"the screen shows {pattern}")
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{screens[0]}") from None
        return screens[0]

    def test_sort_pause_resize_and_quit_at_80_by_24(self):
        command = shlex.join([*self.client.shell, str(FABDUMP), "-i", "eth0", "--top", "--metrics", "9477", *TIMEOUTS])
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, f"{command}; echo status $?; read -r _")
        self.addCleanup(self.tmux, "kill-server")
        first_row = r"^FROM +TO +WIN +FLY +MSG/S +RESENT +RTT +STATE\n"
        self.screen_with(first_row)
        with paced(self.client, self.other), paced(self.client, self.server) as server:
            self.screen_with(r"^10.77.0.1:\d+ +10.77.0.2:\d+ +128 +\d+ +[1-9]\d* +\d+ +[\d.]+ [um]s ok$")

            self.tmux("send-keys", "p")
            paused = self.screen_with("^PAUSED")
            self.stall(server)
            wait_until(lambda: self.metric("waits") == 1, "the analysis has gone on behind the pause")
            self.assertEqual(self.screen_with("^PAUSED"), paused)
            self.tmux("send-keys", "p")
            screen = self.screen_with(first_row + r"10.77.0.1:\d+ +10.77.0.2:\d+ .* WAITING")
            self.assertRegex(screen, r"\n10.77.0.1:\d+ has waited .* for 10.77.0.2:")
            self.assertRegex(screen, r"LATEST FINDINGS\n\d\d:\d\d:\d\d rxd.receiver_stalled: ")

            self.tmux("send-keys", ">")
            self.screen_with(r"(?s)by sender$.*" + first_row + "10.77.0.1:")
            self.tmux("send-keys", "r")
            self.screen_with(first_row + "10.77.0.3:")
            self.tmux("resize-window", "-x", 120, "-y", 11)
            self.screen_with(r"PROTO .* B/S ")
            self.tmux("resize-window", "-x", 20, "-y", 5)
            self.tmux("resize-window", "-x", 80, "-y", 10)
            self.screen_with("1-3 of 4$")
            self.tmux("send-keys", "End")
            self.screen_with("2-4 of 4$")
            self.tmux("send-keys", "q")
            self.screen_with(r"(?s)has waited.*^status 0$")

    def test_without_a_terminal_it_says_so(self):
        refused = run(*self.client.shell, FABDUMP, "-i", "eth0", "--top", status=1)
        self.assertIn("needs a terminal", refused.stderr)


class Recorder(Watching):
    RECORDING = ["--metrics", 9477, "--record-on", "warning", "--record-size", 1, "--record-after", 0.5, *TIMEOUTS]

    def test_a_recording_replays_to_the_same_finding(self):
        with (self.client.fabdump("--summary", "--json", "--record", self.folder, *self.RECORDING) as fabdump,
              paced(self.client, self.server, rate=2000) as server):
            wait_until(lambda: self.metric("packets_total") > 12_000, "the handshake has left the ring")
            self.stall(server)
            recording = read_until(fabdump.stderr, "rxd.receiver_stalled").split()[-1]
            live = json.loads(interrupt(fabdump))

        again = summary("-r", recording, *TIMEOUTS)
        self.assertLess(again["capture"]["packets"], live["capture"]["packets"] - 1000)
        self.assertLessEqual(alarms(again), alarms(live))
        self.assertLessEqual({"RTS", "CTS"}, set(again["protocols"]["rxd"]["types"]))
        first, second = ([wait[key] for key in ("finding", "waiter", "holder", "reason", "since")]
                         for wait in (live["waits"][0], again["waits"][0]))
        self.assertEqual(first, second)
        self.assertEqual(first[0], "rxd.receiver_stalled")

    def test_a_full_disk_is_reported_and_the_watch_goes_on(self):
        tiny_disk = f'mount -t tmpfs -o size=4k tmpfs {self.folder} && exec "$@"'
        command = [FABDUMP, "-i", "eth0", "--record", self.folder, *self.RECORDING]
        with background(*self.client.shell, "sh", "-c", tiny_disk, "sh", *command) as fabdump:
            read_until(fabdump.stderr, "listening on")
            with paced(self.client, self.server) as server:
                self.stall(server)
                self.assertIn("the watch goes on", read_until(fabdump.stderr, "No space left on device"))
                server.send_signal(signal.SIGCONT)
                wait_until(lambda: self.metric("waits") == 0, "the end of the stall is seen")
                self.assertEqual(self.metric("recording_failures_total"), 1)
            interrupt(fabdump)


class Service(Watching):
    def test_the_units_command_runs_on_cap_net_raw_alone_and_obeys_signals(self):
        lines = [line.split("=", 1) for line in UNIT.read_text().splitlines() if re.match(r"\w+=", line)]
        unit = dict(lines)
        self.assertEqual((unit["AmbientCapabilities"], unit["CapabilityBoundingSet"]), ("CAP_NET_RAW",) * 2)

        # An unprivileged user may not be able to reach the build folder.
        self.folder.chmod(0o777)
        program = self.folder / "fabdump"
        run("install", FABDUMP, program)
        located = self.folder / UNIT.name
        located.write_text(UNIT.read_text().replace("ExecStart=fabdump", f"ExecStart={program}"))
        self.assertNotIn(UNIT.name, run("systemd-analyze", "verify", located).stderr)

        variables = dict(value.split("=", 1) for key, value in lines if key == "Environment")
        variables.update(STATE_DIRECTORY=self.folder, FABDUMP_OPTIONS="--set rxd.dead_ms=2000")
        _, *arguments = string.Template(unit["ExecStart"]).substitute(variables).split()
        unprivileged = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs",
                        *(f"--{kind}=-all,+net_raw" for kind in ("inh-caps", "ambient-caps", "bounding-set"))]
        with background(*self.client.shell, *unprivileged, program, *arguments) as fabdump:
            read_until(fabdump.stderr, "listening on any, with metrics at http://127.0.0.1:9477/metrics")
            for thread in Path(f"/proc/{fabdump.pid}/task").iterdir():
                self.assertIn("CapPrm:\t0000000000000000", (thread / "status").read_text())
            with paced(self.client, self.server) as server:
                self.stall(server)
                read_until(fabdump.stdout, "rxd.dead_peer")
                fabdump.send_signal(signal.SIGUSR1)
                read_until(fabdump.stderr, "has waited")
                fabdump.terminate()
                _, errors = fabdump.communicate(timeout=60)
        self.assertEqual(fabdump.returncode, 0, errors)
        (recording,) = self.folder.glob("*rxd.dead_peer.pcap")
        self.assertIn("rxd.dead_peer", alarms(summary("-r", recording, "--set", "rxd.dead_ms=2000")))


if __name__ == "__main__":
    main(needs_namespaces=True)
