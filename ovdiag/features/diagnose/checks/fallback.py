"""Does it run where the user thinks? If AUTO kept the CPU, what would the others give?"""

from dataclasses import replace

from ovdiag.features.diagnose.checks import device
from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.checks.device import OtherDevices
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import NOTE, OK, SPEED, WARNING, Finding
from ovdiag.records.run import Run
from ovdiag.settings.devices import device_kind
from ovdiag.views.figures import duration


def _left_on_cpu(start: Run) -> bool:
    on_cpu = all(device_kind(name) == "CPU" for name in start.effective.devices)
    return on_cpu and device_kind(start.settings.device) != "CPU"


def measure(lab: Lab) -> OtherDevices:
    return device.measure(lab) if _left_on_cpu(lab.start) else OtherDevices()


def judge(found: OtherDevices, case: Case) -> Finding:
    asked = case.settings.device or ""
    evidence = f"You asked for {asked}. OpenVINO runs the model on {case.device}."
    if _left_on_cpu(case.start):
        return _judge_cpu(found, case, asked, evidence)
    if stand_in_s := case.start.summary.stand_in_s:
        title = f"AUTO runs on the CPU for the first {duration(stand_in_s * 1000)}."
        evidence = f"Meanwhile it compiles for {case.device}. Then it moves there."
        action = f"Measure only after that, or ask for {case.device} instead of AUTO."
        return case.finding(NOTE, title, evidence, action, figures={"stand_in_s": stand_in_s})
    return case.finding(OK, f"It runs on {case.device}, as asked.", evidence)


def _judge_cpu(found: OtherDevices, case: Case, asked: str, evidence: str) -> Finding:
    if len(case.report.machine.devices) < 2:
        evidence = f"{evidence} {case.report.machine.no_gpu_reason or ''}".strip()
        if "GPU" in asked or "NPU" in asked:
            title = f"{asked} runs on the CPU, because OpenVINO sees nothing else."
            return case.finding(WARNING, title, evidence, "Install the device's driver.")
        return case.finding(OK, f"{asked} runs on the CPU, the only device.", evidence)
    title, gains = f"{asked} leaves the model on the CPU.", case.gains(found.trials.values())
    evidence = " ".join([evidence, *filter(None, map(case.refusal, found.trials.values()))])
    if not gains:
        return case.finding(
            WARNING, title, evidence, "Ask for the device by name, to see its error."
        )
    best, name = gains[0], gains[0].after.settings.device
    evidence = f"On {name} it is {best.effect}."
    if best.is_advisable:
        finding = case.finding_with_fix(
            best.status, title, evidence, f"Ask for {name} instead.", best, SPEED
        )
        # It explains the `device` finding of the same cost, so it goes first.
        return replace(finding, cost=finding.cost + 1e-6)
    if best.is_faster:
        action = f"Check the outputs before you switch to {name}. {best.price}"
        return case.finding(WARNING, title, evidence, action, best)
    return case.finding(
        WARNING, title, evidence, f"Ask for {name} if you want to free the CPU.", best
    )


CHECK = Check("fallback", OtherDevices, measure, judge, compares=True)
