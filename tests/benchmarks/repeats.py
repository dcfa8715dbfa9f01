"""How long does a whole diagnosis take, and does it give the same answer each time?"""

import argparse
import threading
import time
from collections import Counter

from ovdiag.features.diagnose.job import DiagnoseJob
from ovdiag.settings import Settings
from ovdiag.views.checks import needs_attention
from tests.benchmarks import real_work
from tests.benchmarks.common import own_home, spread


def cases(folder):
    video = str(real_work.video_in_1080p(folder))
    return {
        "faulty: YOLOv8n on 1080p": Settings(str(real_work.model("320n.onnx")), source=video),
        "faulty: copy-bound": Settings("builtin:copy-bound", precision="f32"),
        "faulty: one thread": Settings("builtin:squeezenet", threads=1, feed="shared"),
        "healthy: ResNet-50": Settings("builtin:resnet50", feed="shared"),
        "healthy: SqueezeNet": Settings("builtin:squeezenet", feed="shared"),
        "healthy: SqueezeNet async": Settings("builtin:squeezenet", feed="shared", mode="async"),
    }


def diagnosed(settings):
    """Returns the answer, the seconds until the first finding, and the seconds in all."""
    job, begun, shown_s = DiagnoseJob(settings), time.monotonic(), []

    def note_findings(progress):
        if progress.is_result and any(map(needs_attention, job.report().findings)):
            shown_s.append(time.monotonic() - begun)

    job.run(threading.Event(), note_findings)
    report = job.report()
    cause = next((finding.id for finding in report.findings if finding.is_fault), "no cause")
    print(f"  {report.diagnosis.seconds:.0f} s: {report.diagnosis.verdict}", flush=True)
    return f"{report.diagnosis.outcome}, {cause}", shown_s[:1], time.monotonic() - begun


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the cases whose name holds one of these")
    parser.add_argument("--runs", type=int, default=10)
    asked = parser.parse_args()
    real_work.model("320n.onnx")
    with own_home() as home:
        for name, settings in cases(home).items():
            if asked.names and not any(word in name for word in asked.names):
                continue
            answers, firsts, totals = zip(
                *(diagnosed(settings) for _ in range(asked.runs)), strict=True
            )
            first_s = [seconds for each in firsts for seconds in each]
            print(
                f"{name}: {dict(Counter(answers))}. In all {spread(totals, 0)} s. "
                f"First finding after {spread(first_s, 0) if first_s else 'no'} s.",
                flush=True,
            )


if __name__ == "__main__":
    main()
