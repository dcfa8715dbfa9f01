"""What is said of a box."""

from ovdiag.records.box import Box
from ovdiag.records.finding import NO_TIME, PROBLEM, WARNING
from ovdiag.records.report import Report
from ovdiag.views import parts
from ovdiag.views.captions import gpu_caption
from ovdiag.views.checks import check_names
from ovdiag.views.figures import printable
from ovdiag.views.inventory import inventory
from ovdiag.views.view import ASIDE, Chain, Findings, Table, View


def view(report: Report) -> View | None:
    if report.box is None:
        return None
    is_detail = not report.is_about_box
    # A diagnosis lists the box's findings among its own.
    findings = Findings(() if report.diagnosis else report.model_findings)
    made = View(
        "This box",
        box_verdict(report),
        proof=Chain(report.chain).as_table(),
        blocks=[Chain(report.chain, is_detail), findings, Table(inventory(report), (), is_detail)],
        command=["doctor"],
        rank=ASIDE,
    )
    return parts.led_by_worst(made, report.findings)


def box_verdict(report: Report) -> str:
    raised = [finding for finding in report.box_findings if finding.status in (PROBLEM, WARNING)]
    if raised:
        return printable(raised[0].title)
    box = report.box or Box()
    if unread := [
        finding for finding in report.box_findings if finding.open_reason not in (None, NO_TIME)
    ]:
        return f"No fault was found, but {check_names(unread)} could not be checked."
    if gpus := sorted(report.machine.gpus, key=lambda gpu: gpu.is_intel is False):
        end = (
            ". It is not an Intel GPU."
            if gpus[0].is_intel is False
            else ", and nothing is in its way."
        )
        return printable(f"OpenVINO sees {gpu_caption(gpus[0])}{end}")
    if not box.live:
        return "The copied system files show no fault."
    if not (box.linux or box.is_windows):
        return "OpenVINO sees no GPU. If there is one, install its graphics driver."
    if box.intel_gpus or box.has_dxg:
        return "OpenVINO sees no GPU, and no fault was found."
    if box.virtual_machine:
        return "This box has no Intel GPU. It is a virtual machine, so its host may have one."
    return "This box has no Intel GPU, and nothing is wrong with it."
