"""Runs the suites, and prints a Markdown table for each. A suite is a module of `suites` with a `run(bench)`."""

import argparse
import os
import pkgutil
import sys
from importlib import import_module

from benchmarks import suites
from benchmarks.bench import Bench

names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Exits 1 if a goal is missed.")
parser.add_argument("--data", required=True, help="the folder of public data; docs/benchmarks.md lists its files")
parser.add_argument("--rounds", type=int, default=3, help="a figure is the median of this many (default: 3)")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(names)} (default: all)")
options = parser.parse_args()
if unknown := set(options.suites) - set(names):
    parser.error(f"there is no suite {min(unknown)}")

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # whole processes are timed, and users' have their byte code
with Bench(options.data, options.rounds) as bench:
    os.environ["XDG_DATA_HOME"] = str(bench.folder())
    for name in options.suites or names:
        print(f"\n### {name}\n\n| measure | streamnb | against | ratio | goal |\n|---|---|---|---|---|", flush=True)
        import_module(f"benchmarks.suites.{name}").run(bench)
sys.exit(f"\nMissed: {'; '.join(bench.missed)}" if bench.missed else 0)
