"""Each `net` finding and a near miss, on the kernel's own TCP and ARP. Every scene has its own hosts, and all run at once."""

import json
import sys
import textwrap
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from programs import alarms, background, interrupt, main, network, run

PRELUDE = "import socket, struct, subprocess, sys, time\nPEER = (sys.argv[1], 5000)\n"
ACCEPT = "listener = socket.create_server(('', 5000)); print(flush=True); link = listener.accept()[0]\n"
ECHO = ACCEPT + "while data := link.recv(65536): link.sendall(data[:5])"
GREET = "link = socket.create_connection(PEER); link.sendall(b'hello'); link.recv(5)\n"


def python(host, peer, script):
    return [*host.shell, sys.executable, "-S", "-c", PRELUDE + textwrap.dedent(script), peer]


@contextmanager
def serving(host, script):
    with background(*python(host, "", script)) as server:
        server.stdout.readline()
        yield


class Scene:
    def __init__(self, switch, client, server, third):
        self.switch, self.client, self.server, self.third = switch, client, server, third

    def port(self, host):
        return "port" + host.address.split(".")[-1]

    def talk(self, script, peer=None):
        run(*python(self.client, peer or self.server.address, script))

    def drop(self, match):
        self.server.filter(f"{match} drop")

    def without_offload(self):
        run(*self.client.shell, "ethtool", "-K", "eth0", "tx", "off", "tso", "off", "gso", "off")

    def send_long_message(self, seconds):
        with serving(self.server, ECHO):
            self.talk(GREET + f"link.sendall(bytes(3000)); time.sleep({seconds})")

    def unanswered(self):
        self.drop("tcp dport 5000 meta length > 100")
        with serving(self.server, ECHO):
            self.talk(GREET + "link.sendall(bytes(200)); time.sleep(8)")

    def a_few_resends_then_idle(self):
        self.drop("tcp dport 5000 meta length > 100 numgen inc mod 1000 < 2")
        with serving(self.server, ECHO):
            self.talk(GREET + """link.sendall(bytes(200)); link.recv(5)
for option in socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL: link.setsockopt(socket.IPPROTO_TCP, option, 1)
link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1); time.sleep(7)""")

    def narrow_mtu(self):
        self.without_offload()
        run(*self.switch.shell, "ip", "link", "set", self.port(self.server), "mtu", 1300)
        self.send_long_message(8)

    def flood(self, reader):
        with serving(self.server, ACCEPT + reader):
            self.talk("""
                link = socket.create_connection(PEER); link.settimeout(0.2); end = time.time() + 6
                while time.time() < end:
                    try: link.send(bytes(65536))
                    except TimeoutError: pass""")

    def zero_window(self):
        self.flood("time.sleep(60)")

    def slow_reader(self):
        self.flood("while link.recv(1 << 18): time.sleep(0.3)")

    def transfer(self, lost_one_in):
        self.without_offload()
        self.drop(f"tcp dport 5000 meta length > 100 numgen inc mod {lost_one_in} == 20")
        with serving(self.server, ACCEPT + "while link.recv(65536): pass"):
            self.talk("link = socket.create_connection(PEER); link.sendall(bytes(1_500_000)); link.shutdown(socket.SHUT_WR); link.recv(1)")

    def loss(self):
        self.transfer(40)

    def a_few_losses(self):
        self.transfer(300)

    def dial(self, ports, timeout, pause=0.0):
        self.talk(f"""
            for port in {ports}:
                try: socket.create_connection((PEER[0], port), {timeout}); break
                except OSError: time.sleep({pause})""")

    def connect_unanswered(self):
        self.drop("tcp dport 5000")
        self.dial([5000], 12)

    def port_scan(self):
        self.drop("tcp dport 1-5")
        self.dial(range(1, 1000), 1.2)

    def connect_refused(self):
        self.dial([5000] * 8, 5, pause=0.5)

    def late_listener(self):
        self.connect_refused()
        with serving(self.server, ECHO):
            self.dial([5000], 5)

    def send_datagrams(self, family, addresses, pause):
        self.talk(f"""
            out = socket.socket(socket.{family}, socket.SOCK_DGRAM)
            for address in {addresses}: out.sendto(b'x', (address, 5000)); time.sleep({pause})
            time.sleep(4)""")

    def arp_unanswered(self):
        self.send_datagrams("AF_INET", ["10.77.0.250"] * 10, 0.5)

    def neighbour_unanswered(self):
        run(*self.client.shell, "ip", "address", "add", "fd00::1/64", "dev", "eth0", "nodad")
        self.send_datagrams("AF_INET6", ["fd00::2"] * 10, 0.5)

    def address_sweep(self):
        self.send_datagrams("AF_INET", [f"10.77.0.{host}" for host in range(200, 240)], 0)

    def share_address(self):
        run(*self.third.shell, "ip", "address", "add", f"{self.server.address}/32", "dev", "eth0")
        run(*self.client.shell, "ip", "neighbour", "flush", "all")

    def address_conflict(self):
        self.share_address()
        self.dial([5000], 5)

    def failover(self):
        self.dial([5000], 5)
        run(*self.server.shell, "ip", "address", "flush", "dev", "eth0")
        self.share_address()
        self.dial([5000], 5)

    def bad_checksum(self):
        self.without_offload()
        run(*self.switch.shell, "nft", "-f", "-", input=f"""table netdev spoil {{ chain spoil {{
            type filter hook ingress device {self.port(self.client)} priority 0;
            meta l4proto tcp meta length > 100 tcp checksum set 0x1234; }}; }}""")
        with serving(self.server, ECHO):
            self.talk(GREET + "link.sendall(bytes(200)); time.sleep(14)")

    def routed(self):
        for host, far in ((self.client, self.server), (self.server, self.client)):
            run(*host.shell, "ip", "route", "add", far.address, "via", self.third.address)
        run(*self.third.shell, "sysctl", "net.ipv4.ip_forward=1", "net.ipv4.conf.all.send_redirects=0", "net.ipv4.conf.eth0.send_redirects=0")

    def be_reset(self, server):
        with serving(self.server, server):
            self.talk(GREET + "link.sendall(bytes(200))\ntry: link.recv(5); sys.exit(1)\nexcept ConnectionResetError: pass")

    def reset_on_path(self):
        self.routed()
        self.third.filter("meta l4proto tcp meta length > 100 reject with tcp reset", hook="forward")
        self.be_reset(ECHO)

    def reset_by_peer(self):
        self.routed()
        self.be_reset(ACCEPT + "link.sendall(link.recv(5)); link.recv(1); link.close()")


EXPECTED = {
    Scene.unanswered: {"net.tcp_unanswered"},
    Scene.narrow_mtu: {"net.tcp_unanswered"},
    Scene.a_few_resends_then_idle: set(),
    Scene.zero_window: {"net.tcp_zero_window"},
    Scene.slow_reader: set(),
    Scene.loss: {"net.tcp_loss"},
    Scene.a_few_losses: set(),
    Scene.connect_unanswered: {"net.connect_unanswered"},
    Scene.port_scan: set(),
    Scene.connect_refused: {"net.connect_refused"},
    Scene.late_listener: set(),
    Scene.arp_unanswered: {"net.host_unreachable"},
    Scene.neighbour_unanswered: {"net.host_unreachable"},
    Scene.address_sweep: set(),
    Scene.address_conflict: {"net.address_conflict"},
    Scene.failover: set(),
    Scene.bad_checksum: {"net.bad_checksum", "net.tcp_unanswered"},
    Scene.reset_on_path: {"net.reset_on_path"},
    Scene.reset_by_peer: set(),
}


def play(scene, act):
    # All scenes share one switch, so the others' broadcasts are filtered out.
    own = "fd00::1" if act is Scene.neighbour_unanswered else scene.client.address
    watcher = scene.server if act is Scene.bad_checksum else scene.client
    with watcher.fabdump("--summary", "--json", "-B", 8192, "--set", "net.refused_ms=3000", "host", own) as dump:
        act(scene)
        time.sleep(0.3)
        return json.loads(interrupt(dump))


class Live(unittest.TestCase):
    def test_each_finding_and_its_near_miss(self):
        with network(3 * len(EXPECTED)) as (switch, hosts), ThreadPoolExecutor(len(EXPECTED)) as pool:
            scenes = [Scene(switch, *hosts[index : index + 3]) for index in range(0, len(hosts), 3)]
            reports = dict(zip(EXPECTED, pool.map(play, scenes, EXPECTED)))
        for act, report in reports.items():
            with self.subTest(act.__name__):
                print(f"{act.__name__}: {report['verdict']}")
                self.assertGreater(report["capture"]["packets"], 3)
                self.assertEqual(alarms(report), EXPECTED[act], report["findings"])
                names_mtu = any("MTU" in finding["advice"] for finding in report["findings"])
                self.assertEqual(names_mtu, act is Scene.narrow_mtu)


if __name__ == "__main__":
    main(needs_namespaces=True)
