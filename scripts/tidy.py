#!/usr/bin/env python3
"""Run clang-tidy on each translation unit whose text has not passed before.

    tidy.py BUILD_FOLDER [PART_OF_A_PATH...]
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "fabscope-tidy"


def fingerprint(unit: dict[str, str], tool: bytes) -> str:
    """Covers the checks, the flags and every project file that the unit reads, wherever the checkout is."""
    command = shlex.split(unit["command"])
    output = command.index("-o")
    del command[output : output + 2]
    rule = subprocess.run([*command, "-MM"], cwd=unit["directory"], capture_output=True, text=True, check=False)
    digest = hashlib.sha256(tool + rule.stderr.encode() + " ".join(command).replace(str(ROOT), "").encode())
    for name in shlex.split(rule.stdout.replace("\\\n", " "))[1:]:
        digest.update(Path(unit["directory"], name).read_bytes().replace(bytes(ROOT), b""))
    return digest.hexdigest()


def passes(unit: dict[str, str], build: Path, tool: bytes) -> bool:
    marker = PASSED / fingerprint(unit, tool)
    if marker.exists():
        return True
    run = subprocess.run(["clang-tidy", "--quiet", "-p", build, unit["file"]], capture_output=True, text=True, check=False)
    if run.returncode != 0:
        print(run.stdout + run.stderr, flush=True)
        return False
    marker.touch()
    return True


def main() -> int:
    build, wanted = Path(sys.argv[1]), sys.argv[2:] or [""]
    units = [unit for unit in json.loads((build / "compile_commands.json").read_text())
             if any(part in unit["file"].removeprefix(str(ROOT)) for part in wanted)
             and not any(generated in unit["file"] for generated in ("_autogen/", "/.rcc/"))]
    tool = subprocess.check_output(["clang-tidy", "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: passes(unit, build, tool), units))
    print(f"clang-tidy: {sum(results)} of {len(units)} translation units are clean")
    return 0 if units and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
