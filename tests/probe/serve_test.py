"""What `fabprobe serve` withstands and refuses, between hosts in network namespaces."""

import ctypes
import json
import os
import re
import signal
import socket
import struct
import time
import unittest
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

from probes import FABPROBE, announced, error_output, ports, probe, serving
from programs import main, network, run, wait_until

CLONE_NEWNET = 0x40000000
NET_RAW = 1 << 13
MESH_PORT = 47700
PLAN = dict(size=64, window=1, paced=0, duration=600 * 10**9, timeout=10**6, fault=0, fault_time=0, drop_one_in=50,
            seed=1, provider="udp;ofi_rxd", domain="", version=3, queue_depth=8, checksum=0)


def socket_on(host, *kind):
    """A socket stays in the namespace that it was made in."""
    setns = ctypes.CDLL(None).setns
    with open("/proc/thread-self/ns/net") as home, open(f"/run/netns/{host.namespace}") as there:
        if setns(there.fileno(), CLONE_NEWNET) != 0:
            raise AssertionError(f"cannot enter {host.namespace}")
        try:
            made = socket.socket(*kind)
        finally:
            setns(home.fileno(), CLONE_NEWNET)
    made.settimeout(25)
    return made


def children(process):
    """Zombies too."""
    return [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


def status(pid):
    try:
        return dict(re.findall(r"(\w+):\s*(\S*)", Path(f"/proc/{pid}/status").read_text()))
    except (FileNotFoundError, ProcessLookupError):
        return {}


def sockaddr(host, port):
    return struct.pack("<H", socket.AF_INET) + struct.pack(">H", port) + socket.inet_aton(host) + bytes(8)


def rts(host, port):
    return struct.pack("<BB14xQ", 2, 9, 1) + sockaddr(host, port).ljust(64, b"\0")


class Connection:
    """A client that speaks the control protocol by hand."""

    def __init__(self, connected):
        self.socket = connected
        self.greeting = self.read()

    def read(self):
        line = b""
        while not line.endswith(b"\n") and (byte := self.socket.recv(1)):
            line += byte
        return line.decode().replace("%20", " ")

    def ask(self, verb, **fields):
        words = [f"{key}={quote(value if isinstance(value, bytes) else str(value))}" for key, value in fields.items()]
        self.socket.sendall(" ".join([verb, *words]).encode() + b"\n")
        return self.read()

    def plan(self, protocol, **changes):
        return self.ask("run", protocol=protocol, **{**PLAN, **changes})

    def start_fleet(self, *others):
        members = {str(system): address for system, address in enumerate(("192.0.2.1:1", *others))}
        return self.ask("start", system=0, systems=len(members), **members)


class Serve(unittest.TestCase):
    def setUp(self):
        self.stack = ExitStack()
        self.addCleanup(self.stack.close)
        _, (self.client, self.server, self.third) = self.stack.enter_context(network(3))

    def serve(self, *arguments, **options):
        return self.stack.enter_context(serving(self.server, *arguments, **options))

    def connect(self, host=None, address=None):
        address = address or self.server.address
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        connected = self.stack.enter_context(socket_on(host or self.client, family))
        connected.connect((address, 47600))
        return Connection(connected)

    def bound(self, host, kind, port=0):
        made = self.stack.enter_context(socket_on(host, socket.AF_INET, kind))
        made.bind(("", port))
        if kind == socket.SOCK_STREAM:
            made.listen()
        return made

    def long_run(self, server, protocol, *arguments, timeout=60):
        command = [FABPROBE, protocol, self.server.address, "--rate", 20, "--duration", 600, "--timeout", timeout, "--json"]
        client = self.stack.enter_context(announced(f"fabprobe: {protocol} ", *self.client.shell, *command, *arguments))
        self.assertIn(f"runs {protocol}", server.stderr.readline())
        return client

    def assert_serves(self, host):
        self.assertEqual(probe(host, "mesh", self.server.address, "-c", 3)["rows"][0]["completed"], 3)

    def assert_finishes(self, client):
        time.sleep(0.3)
        client.send_signal(signal.SIGINT)
        report = json.loads(client.communicate(timeout=60)[0])
        self.assertRegex(report["error"] or "interrupted", "^interrupted")

    def test_the_server_keeps_one_capability_and_its_runs_none(self):
        server = self.serve()
        for protocol in ("rxd", "mxlnd"):
            self.long_run(server, protocol)
        held = [{int(status(pid)[name], 16) for name in ("CapPrm", "CapEff")} for pid in (server.pid, *children(server))]
        self.assertEqual(held, [{NET_RAW}, {0}, {0}])
        self.assertEqual(status(server.pid)["NoNewPrivs"], "1")

    def test_a_crashed_run_is_reported_and_harms_no_other(self):
        server = self.serve()
        crashing = self.long_run(server, "rxd")
        (process,) = children(server)
        other = self.long_run(server, "rxd")
        run("prlimit", "--core=0", "--pid", process)
        os.kill(process, signal.SIGSEGV)
        self.assertIn("this run crashed: Segmentation fault", crashing.communicate(timeout=60)[1])
        self.assertEqual(crashing.returncode, 1)
        self.assert_finishes(other)
        self.assert_serves(self.client)
        wait_until(lambda: not children(server), "every run is reaped")

    def test_runs_end_with_the_server(self):
        for end, words in ((signal.SIGTERM, "shutting down"), (signal.SIGKILL, "has gone")):
            server = self.serve()
            client = self.long_run(server, "mesh")
            (process,) = children(server)
            server.send_signal(end)
            self.assertIn(words, client.communicate(timeout=60)[1])
            wait_until(lambda: status(process).get("State", "Z") == "Z", "the run has ended")
            server.wait(60)

    def test_a_stray_rxd_datagram_harms_neither_end(self):
        server = self.serve()
        client = self.long_run(server, "rxd")
        stray = self.bound(self.third, socket.SOCK_DGRAM)
        for host in (self.server, self.client):
            (port,) = ports(host, "udp")
            for datagram in (struct.pack("<BBHIQ", 2, 0, 0x20, 999_999, 0) + bytes(64), b""):
                stray.sendto(datagram, (host.address, port))
        self.assert_finishes(client)
        self.assertIn("is done", server.stderr.readline())

    def test_an_rts_is_answered_only_to_the_host_that_sent_it(self):
        self.long_run(self.serve(), "rxd")
        target = (self.server.address, ports(self.server, "udp")[0])
        sender, bystander, loopback = (self.bound(host, socket.SOCK_DGRAM, 7000) for host in (self.client, self.third, self.server))
        for named in (self.third.address, "127.0.0.1", self.client.address):
            sender.sendto(rts(named, 7000), target)
        self.assertEqual(sender.recv(99)[:2], b"\x02\x0a")
        for unasked in (bystander, loopback):
            unasked.settimeout(0.2)
            self.assertRaises(TimeoutError, unasked.recv, 99)

    def test_rxd_takes_only_an_address_on_the_clients_host(self):
        self.serve()
        wrong_version = 5
        for fault in (0, wrong_version):
            for host, words in ((self.third.address, "not on its own host"), ("127.0.0.1", "not on its own host"),
                                (self.client.address, "started")):
                connection = self.connect()
                connection.plan("rxd", fault=fault)
                self.assertIn(words, connection.ask("start", name=sockaddr(host, 7000)))

    def test_mxlnd_takes_no_group_address(self):
        self.serve()
        for mac, words in ((0xFFFFFFFFFFFF, "group address"), (0x020000000009, "started")):
            connection = self.connect()
            connection.plan("mxlnd")
            self.assertIn(words, connection.ask("start", mac=mac, endpoint=0, host=1, mtu=1500))

    def test_mesh_refuses_members_that_cannot_belong_to_the_run(self):
        for host, address in ((self.server, "10.77.0.22/24"), (self.server, "fd77::2/64"), (self.client, "fd77::1/64")):
            run(*host.shell, "ip", "address", "add", address, "dev", "eth0", *["nodad"] * (":" in address))
        refused = {
            self.server.address: [
                ("127.0.0.1", "own host"), ("127.8.8.8", "own host"), ("10.77.0.22", "own host"), ("0.0.0.0", "one host"),
                ("224.0.0.1", "one host"), ("255.255.255.255", "one host"), ("169.254.7.7", "link-local"),
                ("[::ffff:127.0.0.1]", "IP version"), ("localhost", "cannot resolve")],
            "fd77::2": [
                ("[::1]", "own host"), ("[::]", "one host"), ("[::ffff:127.0.0.1]", "one host"), ("[ff02::1]", "one host"),
                ("[fe80::7]", "link-local")],
        }
        for address, members in refused.items():
            self.serve(address=address)
            for member, words in members:
                with self.subTest(member):
                    connection = self.connect(address=address)
                    connection.plan("mesh")
                    self.assertIn(words, connection.start_fleet(f"{member}:{MESH_PORT}"))

    def test_mesh_dials_other_hosts_only_on_the_ports_of_members(self):
        self.serve()
        for host, port, allowed in ((self.third, 5432, False), (self.server, 5432, False), (self.third, MESH_PORT, True),
                                    (self.server, MESH_PORT, True), (self.client, 5432, True)):
            listener = self.bound(host, socket.SOCK_STREAM, port)
            connection = self.connect()
            connection.plan("mesh")
            self.assertIn("started" if allowed else "47601 to 47999", connection.start_fleet(f"{host.address}:{port}"))
            if allowed:
                listener.accept()[0].close()
            else:
                listener.settimeout(0.2)
                self.assertRaises(TimeoutError, listener.accept)

    def test_connections_without_a_plan_lock_nobody_out(self):
        server = self.serve("--clients", 1)
        early = self.connect(self.third)
        idle = [self.connect() for _ in range(260)]
        self.assertIn("full", idle[0].read())
        self.assertEqual(children(server), [])
        self.assertIn("ready", early.plan("mesh"))

    def test_idle_and_trickling_clients_time_out_and_slow_runs_do_not(self):
        server = self.serve()
        unseen = self.long_run(server, "rxd", "--op", "read", "--fault", "stall", "--fault-time", 0.001, timeout=3)
        began = time.monotonic()
        silent, trickling, started = self.connect(), self.connect(), self.connect()
        started.plan("mesh")
        self.assertIn("started", started.start_fleet(f"{self.client.address}:{MESH_PORT}"))
        while "tally" in (answer := started.ask("tally")):
            self.assertLess(time.monotonic(), began + 25)
            if time.monotonic() < began + 8:
                trickling.socket.send(b"r")
            time.sleep(0.5)
        self.assertIn("idle for 10", answer)
        for connection in (silent, trickling):
            connection.socket.settimeout(5)
            self.assertIn("no plan came", connection.read())
        time.sleep(max(0, began + 14 - time.monotonic()))
        self.assert_finishes(unseen)

    def test_a_full_server_says_so_and_idle_runs_give_way(self):
        server = self.serve()
        runs = [self.connect() for _ in range(64)]
        for connection in runs:
            self.assertIn("ready", connection.plan("mesh", timeout=60 * 10**9))
        # None has begun, and one host has them all.
        self.assert_serves(self.third)
        self.assertIn("gave the place", runs.pop(0).read())
        wait_until(lambda: len(children(server)) == 63, "the other host's run is over")
        runs.append(self.connect())
        runs[-1].plan("mesh", timeout=60 * 10**9)
        for connection in runs:
            self.assertIn("started", connection.start_fleet(f"{self.client.address}:{MESH_PORT}"))
        time.sleep(0.2)
        for connection in runs:
            connection.socket.sendall(b"keepalive\n")
        for connection in runs:
            self.assertIn("tally", connection.read())
        self.assertIn("the server is full", error_output(self.third, "mesh", self.server.address))
        time.sleep(5)
        self.assert_serves(self.client)


if __name__ == "__main__":
    main(needs_namespaces=True)
