"""Hosts in network namespaces, a launcher that reaches them, and Debian's Open MPI on them."""

import json
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from programs import BUILD, background, network, run, wait_until

FABWHY = BUILD / "bin" / "fabwhy"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
TRANSPORTS = {
    "tcp": "--mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include eth0".split(),
    "rxd": "--mca pml cm --mca mtl ofi --mca btl self --mca mtl_ofi_provider_include udp;ofi_rxd -x FI_PROVIDER=udp,ofi_rxd -x FI_UDP_IFACE=eth0".split(),
    "shm": "--mca pml ob1 --mca btl vader,self".split(),
}

# Stands in for ssh: gets an address, then the words of one shell command.
AGENT = """#!/bin/sh
number=${1##*.}
shift
exec nsenter --net=/run/netns/NAMESPACE$number unshare --uts sh -c 'hostname "$0"; exec DROP sh -c "$1"' "node$number" "$*"
"""
# Stands in for pdsh: runs its arguments on every host at once.
LAUNCHER = """#!/bin/sh
for address in $(cat FOLDER/reachable); do FOLDER/agent "$address" "$@" & done
wait
"""


def script(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


class Site:
    """mpirun runs on the last host, and node N is at 10.77.0.N."""

    def __init__(self, switch, hosts, folder, as_user):
        self.switch, self.nodes, self.head, self.folder = switch, hosts[:-1], hosts[-1], folder
        folder.chmod(0o777)
        # The user keeps the right to enter a namespace only until the agent has.
        self.user = [*NOBODY, "--inh-caps=+sys_admin", "--ambient-caps=+sys_admin"] if as_user else []
        drop = "setpriv --inh-caps=-all --ambient-caps=-all" if as_user else ""
        self.agent = script(folder / "agent", AGENT.replace("NAMESPACE", hosts[0].namespace.removesuffix("1")).replace("DROP", drop))
        self.launcher = script(folder / "launcher", LAUNCHER.replace("FOLDER", str(folder)))
        self.fabwhy = shutil.copy(FABWHY, folder) if as_user else FABWHY
        self.reach(self.nodes)

    def reach(self, nodes):
        (self.folder / "reachable").write_text(" ".join(node.address for node in nodes))

    def why(self, *options, status=0):
        command = [*self.head.shell, *self.user, self.fabwhy, "--launcher", self.launcher, "--timeout", 90, "--json", *options]
        return json.loads(run(*command, status=status, cwd=self.folder).stdout)

    def port(self, node):
        return "port" + node.address.split(".")[-1]

    @contextmanager
    def job(self, program, transport, slots=1):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        folder.chmod(0o777)
        with background(
                *self.head.shell, *self.user, "env", "-i", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", f"HOME={folder}", f"TMPDIR={folder}",
                "mpirun", "--allow-run-as-root", "--mca", "plm_rsh_agent", self.agent, "--mca", "plm_rsh_no_tree_spawn", 1,
                "--mca", "mpi_yield_when_idle", 1, "--bind-to", "none", *TRANSPORTS[transport],
                "--host", ",".join(f"{node.address}:{slots}" for node in self.nodes),
                "nice", "-n", 3, shutil.copy(program, folder), cwd=folder) as mpirun:
            job = Job(self, mpirun, folder, slots * len(self.nodes))
            job.order("run")
            yield job


class Job:
    def __init__(self, site, mpirun, folder, size):
        self.site, self.mpirun, self.folder, self.size = site, mpirun, folder, size

    def order(self, word, victim=0):
        """Returns once every rank obeys. See job.c."""
        for old in self.folder.glob(f"{word}.*"):
            old.unlink()
        (self.folder / "next").write_text(f"{word} {victim}")
        (self.folder / "next").rename(self.folder / "order")

        def obeyed():
            if self.mpirun.poll():
                raise AssertionError(f"the job failed: {self.mpirun.communicate()}")
            return len(list(self.folder.glob(f"{word}.*"))) == self.size

        wait_until(obeyed, f"every rank obeys '{word}'")

    def pid(self, rank):
        for node in self.site.nodes:
            for pid in processes_of(node):
                try:
                    if f"OMPI_COMM_WORLD_RANK={rank}".encode() in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                        return pid
                except OSError:
                    pass
        raise AssertionError(f"there is no rank {rank}")

    def finish(self):
        self.order("finish")
        errors = self.mpirun.communicate(timeout=60)[1]
        if self.mpirun.returncode != 0:
            raise AssertionError(f"mpirun exited with {self.mpirun.returncode}: {errors}")


def processes_of(host):
    return [int(pid) for pid in run("ip", "netns", "pids", host.namespace).stdout.split()]


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


@contextmanager
def site(nodes=4, as_user=False):
    with tempfile.TemporaryDirectory() as folder, network(nodes + 1) as (switch, hosts):
        try:
            yield Site(switch, hosts, Path(folder), as_user)
        finally:
            # Daemons leave mpirun's session, and a hung job would outlive it.
            if left := [pid for host in hosts for pid in processes_of(host)]:
                run("sh", "-c", 'kill -9 "$@"', "sh", *left, status=None)
