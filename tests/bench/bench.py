"""Measures repool beside kubectl. `make bench` sets PATH; docs/reference/performance.md has the method."""
import argparse
import json
import os
import platform
import re
import sys
from pathlib import Path

import downtime
import plans
import rollouts
from programs import Failure, call, isolate

ROWS = {row.__name__: row for row in (rollouts.drain, rollouts.budget, rollouts.replace, rollouts.unlock,
                                      downtime.downtime, downtime.chain,
                                      plans.live, plans.offline, plans.idle, plans.memory)}


def describe_machine() -> None:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    gibibytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    print(f"{len(os.sched_getaffinity(0))} CPUs ({models[0]}), {gibibytes:.0f} GiB, Linux {platform.release()}, "
          f"load {os.getloadavg()[0]:.1f}")
    kubectl = json.loads(call("kubectl", "version", "--client", "-o", "json"))["clientVersion"]["gitVersion"]
    others = [call(name, "--version").splitlines()[0] for name in ("repool", "kube-apiserver", "etcd")]
    print(", ".join([*others, f"kubectl {kubectl}"]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="rounds of each row; the quick rows take a multiple")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; by default all")
    options = parser.parse_args()
    if options.runs < 1 or not set(options.rows) <= set(ROWS):
        parser.error(f"--runs is at least 1, and the rows are {', '.join(ROWS)}")
    isolate()

    describe_machine()
    failed = False
    for name in options.rows or ROWS:
        print(f"\n{name}: {ROWS[name].__doc__}")
        try:
            ROWS[name](options.runs)
        except Failure as failure:
            print(f"  FAILED: {failure}")
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
