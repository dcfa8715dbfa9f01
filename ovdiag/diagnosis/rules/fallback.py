"""Does it run where the user thinks?"""

from ovdiag.diagnosis.case import Case
from ovdiag.records.finding import NOTE, OK, SPEED, WARNING, Finding
from ovdiag.settings import device_kind
from ovdiag.wording.figures import duration


def judge(case: Case) -> list[Finding]:
    asked, devices = case.settings.device or "", case.start.effective.devices
    evidence = f"You asked for {asked}, and the compiled model reports {case.device}."
    on_cpu = all(device_kind(name) == "CPU" for name in devices)
    if on_cpu and device_kind(asked) != "CPU":
        return [_left_on_cpu(case, asked, evidence)]
    if stand_in_s := case.start.summary.stand_in_s:
        title = f"AUTO runs on the CPU for the first {duration(stand_in_s * 1000)}."
        evidence = f"It compiles for {case.device} meanwhile, and then moves there."
        action = f"Time it only after that, or name {case.device} yourself."
        return [case.finding(NOTE, title, evidence, action, figures={"stand_in_s": stand_in_s})]
    return [case.finding(OK, f"It runs on {case.device}, as asked.", evidence)]


def _left_on_cpu(case: Case, asked: str, evidence: str) -> Finding:
    if not case.evidence.runs:
        evidence += f" {case.report.machine.no_gpu_reason or ''}"
        if "GPU" in asked or "NPU" in asked:
            title = f"{asked} runs on the CPU, because OpenVINO sees nothing else."
            return case.finding(WARNING, title, evidence.strip(), "Install the device's driver.")
        return case.finding(OK, f"{asked} runs on the CPU, the only device.", evidence.strip())
    title = f"{asked} leaves the model on the CPU."
    gains = case.gains(case.evidence.runs)
    if not gains:
        evidence += f" Asked directly, the other device fails. {case.failed().evidence}"
        return case.finding(WARNING, title, evidence, "Name the device, so that its error shows.")
    best, name = gains[0], gains[0].after.settings.device
    evidence += f" On {name}: {best.measured}."
    if best.is_advisable:
        more = case.advising(best, SPEED)
        # It explains the `device` finding of the same cost, so it goes first.
        more["cost"] += 1e-6
        return case.finding(best.status, title, evidence, f"Name {name} instead.", **more)
    if best.is_faster:
        action = f"Check the outputs before you name {name}. {best.price}"
        return case.finding(WARNING, title, evidence, action, **case.citing(best))
    action = f"That costs no clear speed. Name {name} if you want the CPU freed."
    return case.finding(WARNING, title, evidence, action, **case.citing(best))
