"""A full diagnosis of ResNet-50 in a memory cgroup of its own, below ours. It needs root."""

import argparse
import os
import re
from pathlib import Path

from tests.benchmarks.common import own_home, report_of


def our_cgroup():
    """With the names of its limit and its peak."""
    groups = Path("/proc/self/cgroup").read_text()
    if older := re.search(r"^\d+:memory:/(.*)", groups, re.MULTILINE):
        return (
            Path("/sys/fs/cgroup/memory", older[1]),
            "memory.limit_in_bytes",
            "memory.max_usage_in_bytes",
        )
    return (
        Path("/sys/fs/cgroup", re.search(r"^0::/(.*)", groups, re.MULTILINE)[1]),
        "memory.max",
        "memory.peak",
    )


def diagnose_within(mib, budget_s):
    ours, limit, peak = our_cgroup()
    group = ours / f"ovdiag-benchmark-{os.getpid()}"
    group.mkdir()
    try:
        (group / limit).write_text(str(mib * 2**20))
        enter = ("sh", "-c", f'echo $$ >"{group}/cgroup.procs" && exec "$@"', "sh")
        report = report_of("diagnose", "builtin:resnet50", "--budget", budget_s, wrapper=enter)
        return report, int((group / peak).read_text())
    finally:
        group.rmdir()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=2048)
    parser.add_argument("--budget", type=int, default=240)
    given = parser.parse_args()
    try:
        with own_home():
            report, peak_bytes = diagnose_within(given.mib, given.budget)
    except OSError as error:
        raise SystemExit(f"Not measured: no memory cgroup can be made here ({error}).") from error
    diagnosis, errors = (
        report["diagnosis"],
        [run["error"] for run in report["runs"] if run["error"]],
    )
    print(
        f"{diagnosis['seconds']:.0f} s, peak {peak_bytes / 2**20:.0f} MiB, failed engines: {errors}"
    )
    print(diagnosis["verdict"], diagnosis["detail"])
    for finding in report["findings"]:
        if finding["status"] == "skipped" or re.search(
            "did not fit|was short", finding["evidence"]
        ):
            print(f"  {finding['id']}: {finding['evidence']}")


if __name__ == "__main__":
    main()
