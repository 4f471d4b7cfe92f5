#!/usr/bin/env python3
"""Runs every bench_NAME.py beside this file, or the named ones. Exits 1 if a figure misses its target."""

import importlib
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path.append(str(HERE.parent / "support"))


def main(chosen: list[str]) -> int:
    names = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    if unknown := set(chosen) - set(names):
        sys.exit(f"no benchmark {', '.join(sorted(unknown))}: choose from {', '.join(names)}")
    missed = 0
    for name in chosen or names:
        print(f"{name}", flush=True)
        for row in importlib.import_module(f"bench_{name}").rows():
            print(f"  {row}", flush=True)
            missed += not row.met()
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
