"""Real tshark with the built plugin, in a home of its own."""

import os
import re
import shutil
import tempfile
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from html import unescape
from pathlib import Path
from typing import Any, Iterator

from programs import BUILD, run

NOBODY = 65534
CUT_FILE = "cut short in the middle of a packet"


def built_plugin() -> Path:
    (plugin,) = BUILD.glob("plugins/*/epan/fabscope.so")
    return plugin


@cache
def stock_plugins() -> list[Path]:
    """Wireshark's own, without a fabscope that may be installed beside them."""
    folder = re.search(r"Global Plugins:\s*(.*)", run("tshark", "-G", "folders").stdout)[1]
    return [plugin for plugin in Path(folder, "epan").glob("*.so") if plugin.name != "fabscope.so"]


class Tshark:
    """Root ignores the plugin folder settings, so under root it runs as nobody, on copies that nobody can read."""

    def __init__(self, home: Path, with_plugin: bool) -> None:
        self.home = home
        self.shell: list[Any] = ["env", "-i", f"PATH={os.environ['PATH']}", f"HOME={home}", "LANG=C.UTF-8"]
        self.shell.append(f"WIRESHARK_PLUGIN_DIR={home}/plugins")
        if os.geteuid() == 0:
            os.chown(home, NOBODY, NOBODY)
            self.shell += ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        self.command = [*self.shell, "tshark"]
        folder = home / built_plugin().parent.relative_to(BUILD)
        run(*self.shell, "mkdir", "-p", folder)
        for plugin in stock_plugins():
            (folder / plugin.name).symlink_to(plugin)
        if with_plugin:
            (folder / "fabscope.so").symlink_to(self.readable(built_plugin()))

    def readable(self, path: Path) -> Path:
        if path.is_relative_to(self.home):
            return path
        folder = Path(tempfile.mkdtemp(dir=self.home))
        folder.chmod(0o755)
        copy = Path(shutil.copyfile(path, folder / path.name))
        copy.chmod(0o644)
        return copy

    def __call__(self, *arguments: Any) -> str:
        """A file that ends inside a packet is no failure."""
        done = run(*self.command, *arguments, status=None, errors="replace")
        if done.returncode != 0 and CUT_FILE not in done.stderr:
            raise AssertionError(f"tshark {' '.join(map(str, arguments))} exited with {done.returncode}:\n{done.stderr}")
        return done.stdout

    def fields(self, capture: Path, *names: str, options: tuple[Any, ...] = ()) -> list[list[str]]:
        wanted = [word for name in names for word in ("-e", name)]
        output = self("-r", self.readable(capture), "-T", "fields", *wanted, *options)
        return [line.split("\t") for line in output.splitlines()]


@contextmanager
def tshark(with_plugin: bool = True) -> Iterator[Tshark]:
    with tempfile.TemporaryDirectory(prefix="tshark-") as home:
        yield Tshark(Path(home), with_plugin)


@cache
def own_protocols() -> set[str]:
    """The short names of what the plugin registers."""
    names = []
    for with_plugin in (True, False):
        with tshark(with_plugin) as shark:
            names.append({line.split("\t")[1] for line in shark("-G", "protocols").splitlines()})
    if "fabscope" not in names[0] - names[1]:
        raise AssertionError("tshark does not load the built plugin")
    return names[0] - names[1]


def own_exceptions(output: str) -> set[str]:
    """Wireshark's reports, in a tree or a column, that one of the plugin's dissectors threw."""
    reports = r"Dissector bug, protocol |Malformed Packet: |limited during capture: |Unreassembled Packet[^:]*: "
    return set(re.findall(rf'(?:{reports})(?:{"|".join(own_protocols())})\b[^"\n]*', output))


@dataclass
class Row:
    """Of a statistics tree."""

    count: int
    rows: dict[str, "Row"]


def statistics(output: str) -> dict[str, Row]:
    heading, _, *lines = output[output.rindex("Topic / Item") :].splitlines()
    width = heading.index("Count")
    path = [Row(0, {})]
    for line in lines[: lines.index("")]:
        name, count = re.fullmatch(r"(.*?) *(\d+)", line[: width + len("Count") + 6].rstrip()).groups()
        depth = len(name) - len(name.lstrip())
        path[depth + 1 :] = [Row(int(count), {})]
        path[depth].rows[name.strip()] = path[-1]
    return path[0].rows


def pdml_frames(pdml: str) -> dict[int, str]:
    frames = re.findall(r"<packet>.*?</packet>", pdml, re.DOTALL)
    return {int(re.search(r'<field name="num" pos="0" show="(\d+)"', frame)[1]): frame for frame in frames}


def pdml_labels(pdml: str, name: str) -> Counter[str]:
    """How often the tree shows each text for a field or protocol."""
    return Counter(map(unescape, re.findall(rf' name="{re.escape(name)}" showname="([^"]*)"', pdml)))
