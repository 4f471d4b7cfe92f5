#!/usr/bin/env python3
"""run.py [SECONDS [TARGET...]]: fuzzes each target. Corpora and failing inputs stay in the build folder."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FABSCOPE_BUILD", ROOT / "build-fuzz"))
sys.dont_write_bytecode = True
sys.path.append(str(ROOT / "tests" / "support"))

import seeds  # noqa: E402


def fuzz(target: str, folder: Path, *options: str) -> subprocess.CompletedProcess[str]:
    seeds.write(target, folder / target)
    return subprocess.run(
        [BUILD / "tests/bin/fuzzer", folder / target, f"-max_len={seeds.LONGEST_INPUT}", "-timeout=20", "-print_funcs=0",
         "-entropic=0", f"-artifact_prefix={folder}/{target}-", *options],  # entropy takes a third of the time
        env={**os.environ, "FABSCOPE_FUZZ_TARGET": target, "UBSAN_OPTIONS": "print_stacktrace=1"},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", check=False,
    )


def without_progress(output: str) -> str:
    return re.sub(r"(?m)^(#\d+\t(?!DONE)|INFO:|\"|######).*\n", "", output)


def main(seconds: str = "600", *targets: str) -> int:
    def survives(target: str) -> bool:
        done = fuzz(target, BUILD / "fuzz", f"-max_total_time={seconds}")
        print(f"{target}: {without_progress(done.stdout)}", flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(survives, targets or seeds.SOURCES))) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
