"""Fuzzes the config and file readers: python -m tests.fuzz COUNT [FIRST_SEED]"""

import faulthandler
import resource
import sys
import time
import traceback

from tests.fuzz.cases import run_case

HANG_SECONDS = 120
MEMORY_MB = 1500


def peak_mb():
    unit = 1 if sys.platform == "darwin" else 1024
    return (
        max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)) * unit / 1e6
    )


def main(count=1000, first=0):
    faulthandler.enable()
    faults, accepted, slowest = [], 0, 0.0
    for seed in range(first, first + count):
        print(f"seed {seed}", end="\r", file=sys.stderr, flush=True)  # so that a crash leaves its seed behind
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        started = time.monotonic()
        try:
            accepted += run_case(seed)
        except Exception:
            faults.append(seed)
            print(f"seed {seed}: {traceback.format_exc()}", flush=True)
        slowest = max(slowest, time.monotonic() - started)
        if peak_mb() > MEMORY_MB:
            sys.exit(f"seed {seed} took {peak_mb():,.0f} MB")
    print(f"{count:,} cases: {accepted:,} accepted, {len(faults)} faults; at most {slowest:.1f} s, {peak_mb():,.0f} MB")
    sys.exit(bool(faults))


main(*map(int, sys.argv[1:]))
