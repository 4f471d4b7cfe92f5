"""Paced RXD traffic through real libfabric, between hosts of programs.network()."""

import os
import signal
import subprocess
from contextlib import contextmanager
from typing import Iterator

from programs import BUILD, Host, background, run

FABPROBE = BUILD / "bin" / "fabprobe"
LONGEST_RUN = 240


def read_until(stream, wanted: str) -> str:
    """The first line that holds the text."""
    seen = []

    def give_up(*_):
        raise AssertionError(f"no '{wanted}' in:\n{''.join(seen)}")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(60)
    try:
        for line in stream:
            if wanted in line:
                return line
            seen.append(line)
    finally:
        signal.alarm(0)
    return give_up()


class Run:
    """The process that `fabprobe serve` has made for a run."""

    def __init__(self, server: subprocess.Popen) -> None:
        (self.pid,) = map(int, run("ps", "-o", "pid=", "--ppid", server.pid).stdout.split())

    def send_signal(self, number: int) -> None:
        os.kill(self.pid, number)


@contextmanager
def paced(client: Host, server: Host, rate: int = 100) -> Iterator[Run]:
    """Gives the server's end, whose SIGSTOP stalls the flow, once the run has begun."""
    with background(*server.shell, FABPROBE, "serve", "--bind", server.address, "--duration", LONGEST_RUN,
                    stderr=subprocess.STDOUT) as serving:
        read_until(serving.stdout, "serving on")
        with background(*client.shell, FABPROBE, "rxd", server.address, "--stream", "--rate", rate,
                        "--duration", LONGEST_RUN, "--timeout", 120):
            read_until(serving.stdout, "runs rxd")
            yield Run(serving)
