"""python -m tests.faults [--long] [--seed N] [--without marks|head]"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from tests.faults import saboteur, storm
from tests.faults.rig import Rig
from tests.faults.verdict import violations
from tests.servers.kafka import Kafka
from tests.servers.redis import Sentinel


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description="Run the fault suite.")
    parser.add_argument("--long", action="store_true", help=f"{len(storm.LONG)} faults over 1,000,000 events")
    parser.add_argument("--seed", type=int, default=0, help="of the stream and of the faults' order")
    parser.add_argument("--without", choices=saboteur.GUARDS, help="take a guard out, to see the check fail")
    given = parser.parse_args()
    names, events = (storm.LONG, 1_000_000) if given.long else (list(storm.FAULTS), 30_000)
    folder, start = Path(tempfile.mkdtemp(prefix="streamnb-faults-")), time.monotonic()
    print(f"The workers' logs stay in {folder} unless the run passes.", file=sys.stderr)

    def report(number, name):
        print(f"{time.monotonic() - start:5.0f} s  {number:3}/{len(names)}  {name}", file=sys.stderr)

    options = {"seed": given.seed, "without": given.without, "prepare": saboteur.hide_the_memory_limit}
    with Kafka() as kafka, Sentinel() as sentinel, Rig(kafka, sentinel.url, "faults", folder, **options) as rig:
        struck = storm.weather(rig, sentinel, names, events, given.seed, report)
        found, stream = violations(rig), rig.stream
    for name in storm.FAULTS:
        print(f"{struck[name]:5}  {name}")
    print(
        f"{struck.total():5}  faults over {len(stream.texts):,} events, {len(stream.with_vote):,} labels and forgets "
        f"and {len(stream.unusable):,} unusable records, in {time.monotonic() - start:.0f} s"
    )
    if found:
        sys.exit("FAILED: " + "; ".join(found))
    print("PASSED: the counts equal a batch fit, and every record was counted once and has its result")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
